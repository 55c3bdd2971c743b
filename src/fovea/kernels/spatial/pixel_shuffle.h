#pragma once

#include <cstdint>

namespace fovea::kernels {

/// A coarse image [rows, width, 4 * channels] and a fine one [2 * rows, 2 * width, channels].
struct ShuffleShape {
  int64_t rows = 0;  ///< Of all images of the batch together.
  int64_t width = 0;
  int64_t channels = 0;
};

/// Channel 4 c + 2 i + j of coarse pixel (y, x) is channel c of fine pixel (2 y + i, 2 x + j).
void shuffle_by_two(const ShuffleShape& shape, const float* coarse, float* fine);
void unshuffle_by_two(const ShuffleShape& shape, const float* fine, float* coarse);

}  // namespace fovea::kernels
