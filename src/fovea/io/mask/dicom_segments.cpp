// DICOM SEG (PS3.3 A.51): frames that each hold one segment's part of one slice, or a label map.
#include <algorithm>
#include <cmath>

#include "fovea/base/error.h"
#include "fovea/io/dicom/dicom_frames.h"
#include "fovea/io/dicom/series/dicom_grid.h"
#include "fovea/io/dicom/series/dicom_stacks.h"
#include "fovea/io/image/pixel_canvas.h"
#include "fovea/io/mask/dicom_labels.h"

namespace fovea {
namespace {

constexpr DicomTag kSegmentationTypeTag = 0x00620001;
constexpr DicomTag kSegmentsTag = 0x00620002;
constexpr DicomTag kSegmentNumberTag = 0x00620004;
constexpr DicomTag kSegmentLabelTag = 0x00620005;
constexpr DicomTag kSegmentGroupTag = 0x0062000A;
constexpr DicomTag kFrameSegmentTag = 0x0062000B;
constexpr DicomTag kWholeFractionTag = 0x0062000E;
/// Of the grid that a SEG spans by itself.
constexpr double kMostOwnSlices = 4096;

using VoxelIndex = std::array<std::int64_t, 3>;

/// Where a frame's pixels are on a grid.
struct FrameOnGrid {
  VoxelIndex first{};
  /// To the next column, and to the next row.
  std::array<VoxelIndex, 2> steps{{{1, 0, 0}, {0, 1, 0}}};
};

/// Empty frames are left out of a SEG, so its own grid has the smallest step that it shows.
VoxelGrid grid_of_frames(const std::vector<SlicePose>& poses, const FrameLayout& layout) {
  if (!poses[0].is_placed()) {
    return {1, layout.height, layout.width, {slice_geometry(poses[0])}};
  }
  const Vector3 normal = poses[0].normal();
  std::map<double, SlicePose> levels;
  for (const SlicePose& pose : poses) {
    levels.emplace(dot(pose.corner.value_or(*poses[0].corner), normal), pose);
  }
  SlicePose lowest = levels.begin()->second;
  const double span = levels.rbegin()->first - levels.begin()->first;
  double step = span;
  for (auto level = std::next(levels.begin()); level != levels.end(); ++level) {
    const double gap = level->first - std::prev(level)->first;
    step = gap > kSamePosition ? std::min(step, gap) : step;
  }
  // The stated step may be a thickness, so it counts only where it divides the gaps.
  const double parts = lowest.depth ? step / *lowest.depth : 1;
  if (parts > 1.5 && std::abs(parts - std::round(parts)) < 0.01) {
    step /= std::round(parts);
  }
  const double gaps = span > kSamePosition ? std::round(span / step) : 0;
  if (gaps >= kMostOwnSlices) {
    throw InputError("its frames span {:.0f} slices, and the limit without its scan is {:.0f}",
                     gaps + 1, kMostOwnSlices);
  }
  lowest.depth = gaps > 0 ? span / gaps : lowest.depth;
  return {
      static_cast<std::int64_t>(gaps) + 1, layout.height, layout.width, {slice_geometry(lowest)}};
}

FrameOnGrid frame_on_grid(const SlicePose& pose, const FrameLayout& layout, const VoxelGrid& grid) {
  if (!pose.is_placed() || !pose.spacing) {
    if (grid.frames != 1 || grid.height != layout.height || grid.width != layout.width) {
      throw InputError(
          "a frame has no position or pixel size, so it fits only one image of {} x {} pixels; "
          "the scan has {} x {} x {}",
          layout.width, layout.height, grid.width, grid.height, grid.frames);
    }
    return {};
  }
  constexpr double kVoxelSlack = 0.25;
  constexpr double kFarthest = 1e9;
  const Geometry own = *slice_geometry(pose);
  const Geometry& scan = anatomical_geometry(grid);
  const Vector3 first = scan.index_at(own.origin);
  FrameOnGrid placed;
  for (std::size_t side = 0; side < 2; ++side) {
    const auto reach = static_cast<double>(side == 0 ? layout.width : layout.height);
    const Vector3 end =
        scan.index_at(own.point_at({side == 0 ? reach : 0, side == 0 ? 0 : reach, 0}));
    Vector3 step{};
    Vector3 miss{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
      step[axis] = std::round((end[axis] - first[axis]) / reach);
      miss[axis] = end[axis] - first[axis] - (step[axis] * reach);
    }
    if (!(length(step) == 1 && length(miss) <= kVoxelSlack)) {
      const Vector3 sizes = scan.spacing();
      throw InputError(
          "it does not lie on its scan's grid: its pixels of {:g} x {:g} mm have another size or "
          "direction than the voxels of {:g} x {:g} x {:g} mm. Is this its scan? Resampling is "
          "unsupported",
          (*pose.spacing)[0], (*pose.spacing)[1], sizes[0], sizes[1], sizes[2]);
    }
    std::ranges::transform(step, placed.steps[side].begin(),
                           [](double part) { return std::llround(part); });
  }
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (!(std::abs(first[axis] - std::round(first[axis])) <= kVoxelSlack &&
          std::abs(first[axis]) < kFarthest)) {
      throw InputError(
          "it does not lie on its scan's grid: a frame starts between voxels, at column {:.2f}, "
          "row {:.2f} and slice {:.2f}. Is this its scan?",
          first[0], first[1], first[2]);
    }
    placed.first[axis] = std::llround(first[axis]);
  }
  return placed;
}

class SegmentFrames {
 public:
  explicit SegmentFrames(const DicomFile& file)
      : file_(file),
        format_(dicom_pixel_format(file.data())),
        settings_(file.data()),
        type_(file.data().code(kSegmentationTypeTag)) {
    require_within_limits({format_.frames, layout().height, layout().width, 1}, 1);
    if ((type_ != "BINARY" && type_ != "FRACTIONAL" && type_ != "LABELMAP") || format_.is_float ||
        format_.is_signed || format_.bits_allocated > 16 || layout().samples != 1) {
      throw InputError(
          "unsupported SEG: found the type {:?}; expected BINARY, FRACTIONAL or LABELMAP, with one "
          "unsigned value of up to 16 bits a pixel",
          type_);
    }
    if (format_.frames > 1 && static_cast<std::int64_t>(settings_.described_frames()) != count()) {
      throw InputError("damaged DICOM: the header declares {} frames, but describes {}", count(),
                       settings_.described_frames());
    }
    DicomFrames(file, format_).load(0);
    for (const DicomDataSet& segment : file.data().items(kSegmentsTag)) {
      names_[segment.word(kSegmentNumberTag).value_or(0)] =
          dicom_name(file, segment, kSegmentLabelTag);
    }
    whole_ = type_ == "FRACTIONAL" ? file.data().word(kWholeFractionTag).value_or(255) : 1;
  }

  std::int64_t count() const { return format_.frames; }
  const FrameLayout& layout() const { return format_.layout; }
  const std::map<std::int64_t, std::string>& names() const { return names_; }
  SlicePose pose(std::int64_t frame) const { return read_slice_pose(settings_, frame); }

  /// Calls `take` with the frame, row, column and label of each pixel that has one. Gives how
  /// many fractions were rounded.
  template <typename Take>
  std::int64_t for_each_label(const Take& take) const {
    DicomFrames stored(file_, format_);
    std::vector<double> values(layout().width);
    const bool is_map = type_ == "LABELMAP";
    std::int64_t rounded = 0;
    for (std::int64_t frame = 0; frame < count(); ++frame) {
      const std::int64_t segment = is_map ? 0 : segment_of(frame);
      stored.load(frame);
      for (std::int64_t row = 0; row < layout().height; ++row) {
        stored.read_row(row, values);
        for (std::int64_t column = 0; column < std::ssize(values); ++column) {
          const auto value = static_cast<std::int64_t>(values[column]);
          rounded += value > 0 && value < whole_ ? 1 : 0;
          if (value > 0 && 2 * value >= whole_) {
            take(frame, row, column, is_map ? value : segment);
          }
        }
      }
    }
    return rounded;
  }

 private:
  std::int64_t segment_of(std::int64_t frame) const {
    const std::int64_t segment = settings_.of(frame, kSegmentGroupTag)
                                     .word(kFrameSegmentTag)
                                     .value_or(names_.size() == 1 ? names_.begin()->first : 0);
    if (segment == 0 || !names_.contains(segment)) {
      throw InputError("damaged SEG: frame {} belongs to none of its segments", frame + 1);
    }
    return segment;
  }

  const DicomFile& file_;
  DicomPixelFormat format_;
  FrameSettings settings_;
  std::string type_;
  std::map<std::int64_t, std::string> names_;
  /// The value of a pixel that is wholly in its segment.
  std::int64_t whole_ = 1;
};

}  // namespace

Mask read_dicom_segments(const DicomFile& file, const std::optional<VoxelGrid>& scan) {
  const SegmentFrames frames(file);
  std::vector<SlicePose> poses;
  for (std::int64_t frame = 0; frame < frames.count(); ++frame) {
    poses.push_back(frames.pose(frame));
  }
  const VoxelGrid grid = scan ? *scan : grid_of_frames(poses, frames.layout());
  std::vector<FrameOnGrid> places;
  for (const SlicePose& pose : poses) {
    places.push_back(frame_on_grid(pose, frames.layout(), grid));
  }
  const VoxelIndex sizes{grid.width, grid.height, grid.frames};
  const auto voxel_of = [&](std::int64_t frame, std::int64_t row, std::int64_t column) {
    const FrameOnGrid& place = places[frame];
    std::int64_t voxel = 0;
    for (std::size_t axis = 3; axis-- > 0;) {
      const std::int64_t index =
          place.first[axis] + (column * place.steps[0][axis]) + (row * place.steps[1][axis]);
      if (index < 0 || index >= sizes[axis]) {
        throw InputError(
            "it does not lie on its scan: it labels {} {}, and the scan has {}. Is this its whole "
            "scan?",
            std::array{"column", "row", "slice"}[axis], index + 1, sizes[axis]);
      }
      voxel = (voxel * sizes[axis]) + index;
    }
    return voxel;
  };

  std::map<std::int64_t, double> voxels;
  const std::int64_t rounded = frames.for_each_label(
      [&](std::int64_t, std::int64_t, std::int64_t, std::int64_t label) { ++voxels[label]; });
  LabelCanvas canvas(grid, std::move(voxels));
  frames.for_each_label(
      [&](std::int64_t frame, std::int64_t row, std::int64_t column, std::int64_t label) {
        canvas.paint(voxel_of(frame, row, column), label);
      });
  Mask mask = canvas.mask();
  mask.names = frames.names();
  if (rounded > 0) {
    mask.passed_over.push_back(fmt::format("{} fractions, which were rounded to 0 or 1", rounded));
  }
  return mask;
}

}  // namespace fovea
