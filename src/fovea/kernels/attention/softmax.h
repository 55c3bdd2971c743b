// Softmax down the columns of a dense [rows, columns], so that no sum crosses the lanes of a
// vector. These run on one thread.
#pragma once

#include <cstdint>

namespace fovea::kernels {

/// Replaces the scores by the softmax of `scale` times them. `scale` is positive.
void softmax_columns(float* scores, int64_t rows, int64_t columns, float scale);

/// Replaces the gradient of the `shares` that softmax gave by that of its scaled scores.
void softmax_gradient_columns(const float* shares, float* gradient, int64_t rows, int64_t columns);

}  // namespace fovea::kernels
