#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "fovea/io/image/image.h"

namespace fovea {

struct Mask {
  /// [frames, height, width], contiguous: uint8, uint16 or int32.
  at::Tensor labels;
  Place place;
  /// Where the file names a label: a segment's or a contour's name, or a colour as "#ff0000".
  std::map<std::int64_t, std::string> names;
  /// As ImageDescription's.
  std::vector<std::string> passed_over;
};

/// Labels, never colours or grey levels. With a `scan` they are on its grid; contours need one.
/// Throws InputError with the path and the cause.
Mask read_mask(const Path& path, const std::optional<VoxelGrid>& scan = std::nullopt);

/// `labels` are uint8 or int32, and the format is that of write_image(). With `as_colours` they are
/// the codes that read_mask() gives to colours.
void write_mask(const Path& path, const at::Tensor& labels, const ImageDescription& described,
                bool as_colours = false);

}  // namespace fovea
