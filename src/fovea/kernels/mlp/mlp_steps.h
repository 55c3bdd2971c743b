// The vector loops of mlp.cpp. Each runs on one thread.
#pragma once

#include <cstdint>

#include "fovea/kernels/tile.h"

namespace fovea::kernels {

/// Fills the tile with the exact GELU of its part of `x` [rows, channels].
void fill_with_gelu(const float* x, int64_t channels, const Tile& tile);
/// Multiplies the tile by GELU's slope there.
void multiply_by_gelu_slope(const float* x, int64_t channels, const Tile& tile);

/// tile = (tile + bias) * gamma, with one of each for every channel of the map.
void shift_and_scale(const float* bias, const float* gamma, const Tile& tile);

/// to = factor * from, which may be the same.
void scale_values(const float* from, int64_t count, float factor, float* to);
float dot_product(const float* left, const float* right, int64_t count);

}  // namespace fovea::kernels
