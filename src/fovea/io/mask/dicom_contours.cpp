// DICOM RTSTRUCT (PS3.3 C.8.8.6): polygons in the patient, filled where voxel centres are inside.
#include <algorithm>
#include <cmath>
#include <set>

#include "fovea/base/error.h"
#include "fovea/io/dicom/dicom_role.h"
#include "fovea/io/mask/dicom_labels.h"

namespace fovea {
namespace {

constexpr DicomTag kRegionsTag = 0x30060020;
constexpr DicomTag kRegionNumberTag = 0x30060022;
constexpr DicomTag kRegionNameTag = 0x30060026;
constexpr DicomTag kRegionContoursTag = 0x30060039;
constexpr DicomTag kContoursTag = 0x30060040;
constexpr DicomTag kContourTypeTag = 0x30060042;
constexpr DicomTag kContourCountTag = 0x30060046;
constexpr DicomTag kContourPointsTag = 0x30060050;
constexpr DicomTag kContouredRegionTag = 0x30060084;

/// Corners as the scan's indices.
using ContourPolygon = std::vector<Vector3>;
/// An axis of the scan, and an index along it. A converted scan may have its slices along any.
using GridPlane = std::pair<std::size_t, std::int64_t>;
using RegionPlanes = std::map<GridPlane, std::vector<ContourPolygon>>;

struct ContourCounts {
  std::int64_t placed = 0;
  std::int64_t open = 0;
  std::int64_t off_grid = 0;
  std::int64_t cut = 0;
};

ContourPolygon contour_polygon(const DicomDataSet& contour, const Geometry& geometry) {
  const std::vector<double> numbers = contour.numbers(kContourPointsTag);
  const double corners = static_cast<double>(numbers.size()) / 3;
  if (numbers.empty() || numbers.size() % 3 != 0 ||
      contour.number(kContourCountTag).value_or(corners) > corners) {
    throw InputError("damaged RTSTRUCT: a contour's points are incomplete, or are not numbers");
  }
  ContourPolygon polygon;
  for (std::size_t at = 0; at < numbers.size(); at += 3) {
    polygon.push_back(
        geometry.index_at(between_lps_and_ras({numbers[at], numbers[at + 1], numbers[at + 2]})));
  }
  return polygon;
}

/// Empty unless the polygon lies in a plane of voxel centres, and at least partly in the scan.
std::optional<GridPlane> plane_of_polygon(const ContourPolygon& polygon, const Vector3& sizes,
                                          ContourCounts& counts) {
  constexpr double kPlaneSlack = 0.25;
  constexpr double kFarthest = 1e9;
  if (!std::ranges::all_of(polygon, [](const Vector3& at) { return length(at) < kFarthest; })) {
    return std::nullopt;
  }
  Vector3 lowest = polygon.front();
  Vector3 highest = polygon.front();
  std::size_t flattest = 2;
  bool is_cut = false;
  for (std::size_t axis = 3; axis-- > 0;) {
    for (const Vector3& corner : polygon) {
      lowest[axis] = std::min(lowest[axis], corner[axis]);
      highest[axis] = std::max(highest[axis], corner[axis]);
    }
    if (highest[axis] < -0.5 || lowest[axis] > sizes[axis] - 0.5) {
      return std::nullopt;
    }
    is_cut = is_cut || lowest[axis] < -1 || highest[axis] > sizes[axis];
    if (highest[axis] - lowest[axis] < highest[flattest] - lowest[flattest]) {
      flattest = axis;
    }
  }
  const double level = std::round((lowest[flattest] + highest[flattest]) / 2);
  if (level - lowest[flattest] > kPlaneSlack || highest[flattest] - level > kPlaneSlack) {
    return std::nullopt;
  }
  counts.cut += is_cut ? 1 : 0;
  return GridPlane{flattest, std::llround(level)};
}

void add_region_contours(const DicomDataSet& region, const Geometry& geometry, const Vector3& sizes,
                         RegionPlanes& planes, ContourCounts& counts) {
  // A contour that is listed twice would cancel itself.
  std::set<ContourPolygon> seen;
  for (const DicomDataSet& contour : region.items(kContoursTag)) {
    if (!contour.code(kContourTypeTag).starts_with("CLOSED")) {
      ++counts.open;
      continue;
    }
    ContourPolygon polygon = contour_polygon(contour, geometry);
    const std::optional<GridPlane> plane = plane_of_polygon(polygon, sizes, counts);
    ++(plane ? counts.placed : counts.off_grid);
    if (plane && seen.insert(polygon).second) {
      planes[*plane].push_back(std::move(polygon));
    }
  }
}

/// By the even-odd rule over all the polygons, so that one inside another is a hole. Calls `take`
/// with the first voxel of each run, the step to the next, and their number.
template <typename Take>
void for_each_run(const GridPlane& plane, const std::vector<ContourPolygon>& polygons,
                  const VoxelGrid& grid, const Take& take) {
  const std::array<std::int64_t, 3> sizes{grid.width, grid.height, grid.frames};
  const std::array<std::int64_t, 3> strides{1, grid.width, grid.width * grid.height};
  const std::size_t across = plane.first == 0 ? 1 : 0;
  const std::size_t down = plane.first == 2 ? 1 : 2;
  const auto first_centre_from = [&](double index, std::size_t axis) {
    return std::clamp<std::int64_t>(std::llround(std::ceil(index)), 0, sizes[axis]);
  };
  std::vector<std::pair<std::int64_t, double>> crossings;
  for (const ContourPolygon& polygon : polygons) {
    for (std::size_t corner = 0; corner < polygon.size(); ++corner) {
      const Vector3& from = polygon[corner];
      const Vector3& to = polygon[(corner + 1) % polygon.size()];
      const std::int64_t end = first_centre_from(std::max(from[down], to[down]), down);
      for (std::int64_t row = first_centre_from(std::min(from[down], to[down]), down); row < end;
           ++row) {
        const double share = (static_cast<double>(row) - from[down]) / (to[down] - from[down]);
        crossings.emplace_back(row, from[across] + (share * (to[across] - from[across])));
      }
    }
  }
  std::ranges::sort(crossings);
  for (std::size_t at = 0; at + 1 < crossings.size(); at += 2) {
    const std::int64_t start = first_centre_from(crossings[at].second, across);
    take((plane.second * strides[plane.first]) + (crossings[at].first * strides[down]) +
             (start * strides[across]),
         strides[across], first_centre_from(crossings[at + 1].second, across) - start);
  }
}

/// Regions keep their numbers, unless one of those cannot be a label.
std::map<double, std::int64_t> labels_of_regions(const std::vector<DicomDataSet>& regions) {
  std::map<double, std::int64_t> labels;
  bool keeps_numbers = true;
  for (const DicomDataSet& region : regions) {
    const double number = region.number(kRegionNumberTag).value_or(0);
    if (!labels.emplace(number, 0).second) {
      throw InputError("damaged RTSTRUCT: two regions have the number {}", number);
    }
    keeps_numbers =
        keeps_numbers && number >= 1 && number <= kMaxDicomLabel && number == std::round(number);
  }
  if (std::ssize(labels) > kMaxDicomLabel) {
    throw InputError("found {} regions; the limit is {}", labels.size(), kMaxDicomLabel);
  }
  std::int64_t rank = 0;
  for (auto& [number, label] : labels) {
    label = keeps_numbers ? std::llround(number) : ++rank;
  }
  return labels;
}

void count_contours(const ContourCounts& counts, Mask& mask) {
  for (const auto& [count, what] :
       {std::pair{counts.open, "open or point contour(s)"},
        std::pair{counts.off_grid, "contour(s) on none of the scan's slices"},
        std::pair{counts.cut, "part(s) of contours beyond the scan's edge"}}) {
    if (count > 0) {
      mask.passed_over.push_back(counted_phrase(count, what));
    }
  }
}

}  // namespace

Mask read_dicom_contours(const DicomFile& file, const VoxelGrid& scan) {
  if (!file.data().has_any(kRegionContoursTag, kRegionContoursTag)) {
    throw InputError("truncated or damaged RTSTRUCT: it has no list of contours");
  }
  const Geometry& geometry = anatomical_geometry(scan);
  const std::vector<DicomDataSet> regions = file.data().items(kRegionsTag);
  const std::map<double, std::int64_t> labels = labels_of_regions(regions);
  const Vector3 sizes{static_cast<double>(scan.width), static_cast<double>(scan.height),
                      static_cast<double>(scan.frames)};
  std::map<std::int64_t, RegionPlanes> drawn;
  ContourCounts counts;
  for (const DicomDataSet& region : file.data().items(kRegionContoursTag)) {
    const auto label = labels.find(region.number(kContouredRegionTag).value_or(0));
    if (label == labels.end()) {
      throw InputError("damaged RTSTRUCT: some contours belong to none of its regions");
    }
    add_region_contours(region, geometry, sizes, drawn[label->second], counts);
  }
  if (counts.off_grid > 0 && counts.off_grid >= counts.placed) {
    throw InputError(
        "it does not lie on its scan: {} of its {} contours are outside it, between its slices or "
        "at an angle to them. Is this its whole scan?",
        counts.off_grid, counts.off_grid + counts.placed);
  }

  const auto for_each_region_run = [&](const auto& take) {
    for (const auto& region : drawn) {
      for (const auto& [plane, polygons] : region.second) {
        for_each_run(plane, polygons, scan,
                     [&](std::int64_t first, std::int64_t step, std::int64_t count) {
                       take(region.first, first, step, count);
                     });
      }
    }
  };
  std::map<std::int64_t, double> voxels;
  for_each_region_run([&](std::int64_t label, std::int64_t, std::int64_t, std::int64_t count) {
    voxels[label] += static_cast<double>(count);
  });
  LabelCanvas canvas(scan, std::move(voxels));
  for_each_region_run(
      [&](std::int64_t label, std::int64_t first, std::int64_t step, std::int64_t count) {
        for (std::int64_t index = 0; index < count; ++index) {
          canvas.paint(first + (index * step), label);
        }
      });
  Mask mask = canvas.mask();
  for (const DicomDataSet& region : regions) {
    mask.names[labels.at(region.number(kRegionNumberTag).value_or(0))] =
        dicom_name(file, region, kRegionNameTag);
  }
  count_contours(counts, mask);
  return mask;
}

}  // namespace fovea
