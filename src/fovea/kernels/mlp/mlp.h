// y = residual + gamma * fc2(gelu(fc1(norm(x)))) on rows of channels. Of the wide maps only fc1's
// result is ever in memory: GELU is worked out as the products read it.
#pragma once

#include <cstdint>

#include "fovea/kernels/norm/layer_norm.h"
#include "fovea/kernels/pointwise/pointwise.h"

namespace fovea::kernels {

struct MlpLayer {
  const float* weight = nullptr;
  const float* bias = nullptr;
  float* prepared = nullptr;  ///< As in PointwiseForward.
};

struct Mlp {
  int64_t rows = 0;
  int64_t hidden = 0;  ///< Channels between the two layers.
  Arithmetic arithmetic = Arithmetic::float32;
  LayerNorm norm;
  MlpLayer fc1;
  MlpLayer fc2;
  const float* gamma = nullptr;

  PointwiseShape fc1_shape() const { return {rows, norm.channels, hidden}; }
  PointwiseShape fc2_shape() const { return {rows, hidden, norm.channels}; }
};

/// `wide` [rows, hidden] receives fc1's result.
void mlp_forward(const Mlp& mlp, const float* x, const float* residual, float* wide, float* y);

/// All are overwritten. The residual's gradient is y's.
struct MlpGradients {
  float* x = nullptr;
  float* wide = nullptr;        ///< It may be fc1's result itself.
  float* norm = nullptr;        ///< [2, channels]
  float* fc1_weight = nullptr;  ///< Null if it is not wanted.
  float* fc1_bias = nullptr;
  float* fc2_weight = nullptr;  ///< Null if neither it nor gamma's is wanted.
  float* fc2_bias = nullptr;
  float* gamma = nullptr;
};

/// `scratch` has room for x, and for fc2's weight.
void mlp_backward(const Mlp& mlp, const float* x, const float* wide, const float* y_grad,
                  float* scratch, const MlpGradients& gradients);

}  // namespace fovea::kernels
