// The vector loops of norm.cpp. Each runs on one thread, over `rows` rows of channels.
#pragma once

#include <cstdint>

#include "fovea/kernels/activation.h"

namespace fovea::kernels {

/// y = activation((x - mean) * scale + bias), with one of each per channel.
struct ChannelAffine {
  int64_t channels = 0;
  const float* mean = nullptr;
  const float* scale = nullptr;
  const float* bias = nullptr;
  Activation activation = Activation::none;
};

/// Adds to `sums` [2, channels] each value's difference from the first row, and its square.
void sum_deviation_rows(const float* x, int64_t rows, int64_t channels, float* sums);

/// `residual`, unless null, is added before the activation.
void normalize_rows(ChannelAffine affine, const float* x, const float* residual, int64_t rows,
                    float* y);

/// With g the gradient before the activation, adds g and g * (x - mean) to `sums` [2, channels].
/// A ReLU is read from `y`, or worked out again if that is null. `g` may be null too.
void sum_gradient_rows(ChannelAffine affine, const float* x, const float* y, const float* dy,
                       int64_t rows, float* g, float* sums);

/// dx = scale * g + slope * (x - mean) + offset. `dx` may be `dy`.
void input_gradient_rows(ChannelAffine affine, const float* slope, const float* offset,
                         const float* x, const float* dy, int64_t rows, float* dx);

}  // namespace fovea::kernels
