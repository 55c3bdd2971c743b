// LayerNorm of each row of [rows, channels]. A row stays in cache, so each pass reads it from
// memory once, and the backward pass measures its statistics again.
#pragma once

#include <cstdint>

namespace fovea::kernels {

/// y = (x - mean) / sqrt(variance + eps) * weight + bias
struct LayerNorm {
  int64_t channels = 0;
  const float* weight = nullptr;
  const float* bias = nullptr;
  float eps = 0;
};

void layer_norm_forward(const LayerNorm& norm, int64_t rows, const float* x, float* y);

/// `affine_grad` is [2, channels]: the gradients of weight and bias. `dx` may be `dy`.
void layer_norm_backward(const LayerNorm& norm, int64_t rows, const float* x, const float* dy,
                         float* dx, float* affine_grad);

}  // namespace fovea::kernels
