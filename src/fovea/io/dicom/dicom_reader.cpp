// One DICOM file as an image.
#include <fmt/format.h>

#include <algorithm>

#include "fovea/io/dicom/dicom_image_file.h"
#include "fovea/io/dicom/series/dicom_grid.h"
#include "fovea/io/dicom/series/dicom_stacks.h"
#include "fovea/io/image/image_codecs.h"

namespace fovea {
namespace {

/// The order in which a file's frames are given, and what that makes of them.
struct FrameArrangement {
  std::vector<FrameTarget> order;
  std::vector<double> positions;
  std::optional<Geometry> geometry;
  std::int64_t time_points = 1;
  bool has_depth = false;
  /// Why frames with positions have no geometry.
  std::string irregular;
};

FrameArrangement stored_arrangement(const DicomImageFile& file) {
  FrameArrangement arranged;
  for (std::int64_t frame = 0; frame < file.shape().frames; ++frame) {
    arranged.order.push_back({frame, frame});
  }
  // The first frame's position says nothing of the others'.
  SlicePose pose = read_slice_pose(file.settings(), 0);
  pose.corner.reset();
  arranged.geometry = slice_geometry(pose);
  return arranged;
}

bool lie_alike(const std::vector<SlicePose>& poses, const std::vector<SlicePose>& others) {
  const auto is_near = [](const Vector3& one, const Vector3& other, double slack) {
    return length({one[0] - other[0], one[1] - other[1], one[2] - other[2]}) < slack;
  };
  return std::ranges::equal(poses, others, [&](const SlicePose& one, const SlicePose& other) {
    return is_near(*one.corner, *other.corner, 0.01) && one.spacing == other.spacing &&
           is_near((*one.plane)[0], (*other.plane)[0], 1e-3) &&
           is_near((*one.plane)[1], (*other.plane)[1], 1e-3);
  });
}

FrameArrangement arrangement_by_position(const DicomImageFile& file,
                                         const std::vector<DicomInfo>& slices) {
  const std::vector<SliceStack> stacks = find_stacks(slices);
  FrameArrangement arranged;
  std::vector<std::vector<SlicePose>> poses;
  for (const SliceStack& stack : stacks) {
    poses.emplace_back();
    for (const std::size_t frame : stack.slices) {
      arranged.order.push_back({static_cast<std::int64_t>(frame), std::ssize(arranged.order)});
      arranged.positions.push_back(slices[frame].position.value_or(0));
      poses.back().push_back(read_slice_pose(file.settings(), frame));
    }
  }
  if (!std::ranges::all_of(slices, [](const DicomInfo& one) { return one.plane.has_value(); })) {
    arranged.irregular = "frames without a position";
  } else if (!std::ranges::all_of(poses, [&](auto& own) { return lie_alike(own, poses[0]); })) {
    arranged.irregular = fmt::format("{} stacks that lie differently", stacks.size());
  } else {
    arranged.has_depth = true;
    arranged.time_points = std::ssize(stacks);
    arranged.irregular = irregularity(poses[0], std::max(file.shape().height, file.shape().width));
    arranged.geometry = arranged.irregular.empty() ? stack_geometry(poses[0]) : std::nullopt;
  }
  return arranged;
}

}  // namespace

StoredShape read_dicom_shape(const Path& path) {
  const DicomPixelFormat format = dicom_pixel_format(DicomFile(path).data());
  return {format.frames, format.layout.height, format.layout.width,
          format.photometric == "PALETTE COLOR" ? 3 : format.layout.samples};
}

Image read_dicom(const Path& path, const ImageReadOptions& options) {
  const DicomImageFile file(path, options.as_labels);
  if (file.shape().frames == 1) {
    return file.read_frame(0);
  }
  file.confirm_size();
  const std::vector<DicomInfo> slices = file.slices();
  FrameArrangement arranged =
      are_slices(slices) ? arrangement_by_position(file, slices) : stored_arrangement(file);
  PixelCanvas canvas(file.shape(), file.kind().type);
  file.decode(arranged.order, canvas, file.kind());

  Image image = file.described(arranged.order.front().stored);
  image.pixels = canvas.image().pixels;
  image.dicom->frame_positions = std::move(arranged.positions);
  ImageDescription& described = image.described;
  described.place.geometry = arranged.geometry;
  described.has_depth = arranged.has_depth;
  described.time_points = arranged.time_points;
  if (!arranged.irregular.empty()) {
    described.passed_over.push_back("the geometry, which is no regular grid: it has " +
                                    arranged.irregular);
  }
  return image;
}

}  // namespace fovea
