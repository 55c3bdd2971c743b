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

}  // namespace fovea
