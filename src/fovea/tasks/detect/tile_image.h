// What the file of a tile holds.
#pragma once

#include <vector>

#include "fovea/io/image/image.h"
#include "fovea/tasks/detect/geometry/tiling.h"

namespace fovea::detect {

/// A tile has no header to say MONOCHROME1, so its values are as a viewer shows them. `given` is
/// as for stated_range().
Image with_black_low(Image scene, const std::vector<double>& given);

struct TileImage {
  /// [size, size, channels].
  at::Tensor pixels;
  ImageDescription described;
};

/// With its own place, and with the scene's no-data value wherever the scene has none or ends.
TileImage tile_image(const Image& scene, const Tile& tile);

}  // namespace fovea::detect
