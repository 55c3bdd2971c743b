#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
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
/// [height, width, 1 or 3] of a usable image, with any strides.
at::Tensor chosen_bands(const Image& image, const std::vector<int>& bands);
/// Also throws if neither the image nor `format` says which value is white.
Picture picture_of(const Image& image, const PixelFormat& format);

/// One tile of a scene [height, width, channels], in the scene's type, with `fill` beyond its right
/// and lower edge. Rescaling is OpenCV's bicubic, and touches only the pixels under the tile.
at::Tensor tile_pixels(const at::Tensor& scene, const Tile& tile, double fill = 0);
/// Which values of tile_pixels() draw on one that is `missing`, a bool shaped as the scene. Those
/// past the scene's edge are `beyond`.
at::Tensor tile_missing(const at::Tensor& missing, const Tile& tile, bool beyond);

/// Hands on a scene in strips of rows that share its pixels, so that converting it needs no second
/// scene in floats.
void for_each_strip(const Image& scene,
                    const std::function<void(std::int64_t top, const Image& strip)>& work);

}  // namespace fovea::detect
