#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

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
  double black = 0;
  double white = 255;
};

/// Throws InputError, without a path, unless the image has one frame and the channels needed.
void require_usable(const Image& image, const PixelFormat& format);
/// Also throws if neither the image nor `format` says which value is white.
Picture picture_of(const Image& image, const PixelFormat& format);

/// The same pixels in 0..255: uint8 as they are, and anything deeper as float32.
at::Tensor eight_bit_scale(const Picture& picture);

/// One tile of a scene [height, width, channels], in the scene's type, with zeros beyond its right
/// and lower edge. Rescaling is OpenCV's bicubic, and touches only the pixels under the tile.
at::Tensor tile_pixels(const at::Tensor& scene, const Tile& tile);

}  // namespace fovea::detect
