#include <ATen/ATen.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "fovea/base/error.h"
#include "fovea/io/image/map_keys.h"
#include "fovea/io/mask/mask_labels.h"

namespace fovea {
namespace {

/// Columns, rows and frames.
using GridSize = std::array<std::int64_t, 3>;

/// A mask's and a scan's grids, in one space.
struct GridPair {
  Geometry mask;
  Geometry scan;
};

std::string grid_in_words(const GridSize& size) {
  return size[2] == 1 ? fmt::format("{} x {}", size[0], size[1])
                      : fmt::format("{} x {} x {}", size[0], size[1], size[2]);
}

std::optional<GridPair> grids_by_position(const Place& mask, const Place& scan) {
  if (mask.map && scan.map) {
    const std::optional<std::uint16_t> mask_code = epsg_code(*mask.map);
    const std::optional<std::uint16_t> scan_code = epsg_code(*scan.map);
    if (mask_code && scan_code && mask_code != scan_code) {
      throw InputError("the mask is in EPSG:{}, and its scan in EPSG:{}; reproject the mask",
                       *mask_code, *scan_code);
    }
    return GridPair{geometry_on_map(*mask.map), geometry_on_map(*scan.map)};
  }
  if (!mask.geometry || !scan.geometry ||
      mask.geometry->is_anatomical != scan.geometry->is_anatomical) {
    return std::nullopt;
  }
  const bool has_position = mask.geometry->is_anatomical || mask.geometry->origin != Vector3() ||
                            scan.geometry->origin != Vector3();
  return has_position ? std::optional(GridPair{*mask.geometry, *scan.geometry}) : std::nullopt;
}

/// Where files give only the size of a voxel, grids that span the same field share their corners.
std::optional<GridPair> grids_by_extent(const Place& mask, const GridSize& mask_size,
                                        const Place& scan, const GridSize& scan_size) {
  if (!mask.geometry || !scan.geometry) {
    return std::nullopt;
  }
  GridPair pair;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (mask_size[axis] == scan_size[axis]) {
      continue;
    }
    const double mask_step = mask.geometry->spacing()[axis];
    const double scan_step = scan.geometry->spacing()[axis];
    const double excess = (mask_step * static_cast<double>(mask_size[axis])) -
                          (scan_step * static_cast<double>(scan_size[axis]));
    if (std::abs(excess) > 0.99 * std::max(mask_step, scan_step)) {
      return std::nullopt;
    }
    pair.mask.steps[axis][axis] = mask_step;
    pair.mask.origin[axis] = mask_step / 2;
    pair.scan.steps[axis][axis] = scan_step;
    pair.scan.origin[axis] = scan_step / 2;
  }
  return pair;
}

/// Its points are the indices of `to`.
Geometry grid_within(const Geometry& from, const Geometry& to) {
  Geometry unmoved = to;
  unmoved.origin = {};
  return {.steps = {unmoved.index_at(from.steps[0]), unmoved.index_at(from.steps[1]),
                    unmoved.index_at(from.steps[2])},
          .origin = to.index_at(from.origin)};
}

/// Whether each voxel is nearest to that of the same index. The corners are farthest from it.
bool keeps_indices(const Geometry& within, const GridSize& size) {
  for (unsigned corner = 0; corner < 8; ++corner) {
    Vector3 index{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
      index[axis] = (corner >> axis & 1U) == 0 ? 0 : static_cast<double>(size[axis] - 1);
    }
    const Vector3 found = within.point_at(index);
    if (!(length({found[0] - index[0], found[1] - index[1], found[2] - index[2]}) < 0.25)) {
      return false;
    }
  }
  return true;
}

/// Calls `visit` with each voxel's number, and that of the nearest in the other grid, or -1.
template <typename Visit>
void match_voxels(const Geometry& within, const GridSize& size, const GridSize& other,
                  const Visit& visit) {
  // Where one grid is twice as fine, rounding in a header must not decide between two voxels.
  constexpr double half = 0.5001;
  std::int64_t voxel = 0;
  for (std::int64_t frame = 0; frame < size[2]; ++frame) {
    for (std::int64_t row = 0; row < size[1]; ++row) {
      const Vector3 start =
          within.point_at({0, static_cast<double>(row), static_cast<double>(frame)});
      for (std::int64_t column = 0; column < size[0]; ++column) {
        std::int64_t nearest = 0;
        for (std::size_t axis = 3; axis-- > 0 && nearest >= 0;) {
          const double index =
              start[axis] + (static_cast<double>(column) * within.steps[0][axis]) + half;
          const bool is_inside = index >= 0 && index < static_cast<double>(other[axis]);
          nearest = is_inside ? (nearest * other[axis]) + static_cast<std::int64_t>(index) : -1;
        }
        visit(voxel++, nearest);
      }
    }
  }
}

template <typename Label>
void resample_labels(const GridPair& grids, const GridSize& mask_size, const GridSize& scan_size,
                     Mask& mask) {
  const at::Tensor resampled =
      at::empty({scan_size[2], scan_size[1], scan_size[0]}, mask.labels.scalar_type());
  const auto* labels = static_cast<const Label*>(mask.labels.const_data_ptr());
  auto* target = static_cast<Label*>(resampled.data_ptr());
  bool overlaps = false;
  match_voxels(grid_within(grids.scan, grids.mask), scan_size, mask_size,
               [&](std::int64_t voxel, std::int64_t nearest) {
                 target[voxel] = nearest < 0 ? 0 : labels[nearest];
                 overlaps = overlaps || nearest >= 0;
               });
  if (!overlaps) {
    throw InputError(
        "the mask ({}) and its scan ({}) do not overlap, by the positions in their headers; it may "
        "belong to another scan, or have lost its position when it was saved",
        grid_in_words(mask_size), grid_in_words(scan_size));
  }
  std::int64_t outside = 0;
  match_voxels(grid_within(grids.mask, grids.scan), mask_size, scan_size,
               [&](std::int64_t voxel, std::int64_t nearest) {
                 outside += nearest < 0 && labels[voxel] != 0 ? 1 : 0;
               });
  if (outside > 0) {
    mask.passed_over.push_back(fmt::format("{} labelled voxels outside the scan", outside));
  }
  mask.labels = resampled;
}

}  // namespace

Mask on_scan_grid(Mask mask, const VoxelGrid& scan) {
  const GridSize mask_size{mask.labels.size(2), mask.labels.size(1), mask.labels.size(0)};
  const GridSize scan_size{scan.width, scan.height, scan.frames};
  std::optional<GridPair> grids = grids_by_position(mask.place, scan.place);
  if (mask_size != scan_size ||
      (grids && !keeps_indices(grid_within(grids->scan, grids->mask), scan_size))) {
    grids = grids ? grids : grids_by_extent(mask.place, mask_size, scan.place, scan_size);
    if (!grids) {
      throw InputError(
          "the mask has {} pixels and its scan {}, and their headers do not tell how one lies on "
          "the other; save the mask at the scan's size",
          grid_in_words(mask_size), grid_in_words(scan_size));
    }
    if (mask.labels.element_size() == 1) {
      resample_labels<std::uint8_t>(*grids, mask_size, scan_size, mask);
    } else if (mask.labels.element_size() == 2) {
      resample_labels<std::uint16_t>(*grids, mask_size, scan_size, mask);
    } else {
      resample_labels<std::int32_t>(*grids, mask_size, scan_size, mask);
    }
  }
  mask.place = scan.place;
  return mask;
}

}  // namespace fovea
