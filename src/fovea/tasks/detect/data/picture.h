#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "fovea/data/transform/intensity.h"
#include "fovea/io/image/image.h"
#include "fovea/tasks/detect/geometry/tiling.h"

namespace fovea::detect {

/// How an image's values become the red, green and blue of a network.
struct PixelFormat {
  /// One or three channels, counted from 1. Empty takes grey or RGB, without alpha.
  std::vector<int> bands;
  /// Black and white, or only white, in images of more than 8 bits. Empty: what the file says.
  std::vector<double> range;

  bool operator==(const PixelFormat&) const = default;
};

/// Throws InputError for a count of bands, or a range, that means nothing.
void require_valid(const PixelFormat& format);

struct Picture {
  /// [height, width, 1 or 3], in the image's own type, with any strides.
  at::Tensor pixels;
  ValueRange range{0, 255};
};

/// Throws InputError, without a path, unless the image has one frame.
void require_one_frame(std::int64_t frames);
/// Also unless it has the channels needed.
void require_usable(const Image& image, const PixelFormat& format);
/// Also throws if neither the image nor `format` says which value is white.
Picture picture_of(const Image& image, const PixelFormat& format);

/// One tile of a scene [height, width, channels], in the scene's type, with `fill` beyond its right
/// and lower edge. Rescaling is OpenCV's bicubic, and touches only the pixels under the tile.
at::Tensor tile_pixels(const at::Tensor& scene, const Tile& tile, double fill = 0);

}  // namespace fovea::detect
