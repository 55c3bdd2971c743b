// The vector loops of the pointwise layers.
#pragma once

#include <cstdint>

#include "fovea/kernels/conv/steps.h"
#include "fovea/kernels/tile.h"

namespace fovea::kernels {

/// From rows that lie `stride` apart. Zeros fill the last panel.
void copy_into_panels(const float* from, int64_t stride, int64_t rows, int64_t columns,
                      const Panels& panels);

/// Adds each channel's sum over the tile to `sums[channel]`.
void add_tile_sums(const Tile& tile, float* sums);

}  // namespace fovea::kernels
