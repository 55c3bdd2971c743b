// Depthwise convolutions, with the norms and activations on either side of them. Maps are
// [N, H, W, C] and weights [C, k, k]. The activation of each ChannelAffine is SiLU. Results do not
// depend on the number of threads.
#pragma once

#include <cstdint>

#include "fovea/kernels/conv/problem.h"
#include "fovea/kernels/norm/norm_rows.h"

namespace fovea::kernels {

/// For a shape with one channel in each group.
inline bool depthwise_takes(const ConvShape& shape) {
  return shape.in == shape.out && (shape.stride == 1 || shape.stride == 2) &&
         shape.padding <= (shape.kernel - 1) / 2 && shape.end_padding == 0;
}

/// A 1x1 convolution that comes first. With one, x has `in` channels, and the wide map is made from
/// it in cache, a few rows at a time.
struct Expansion {
  int64_t in = 0;
  const float* weight = nullptr;  ///< [C, in]
  float* prepared = nullptr;      ///< Null, or from prepare_pointwise_weights() for float32.
};

/// y = after(convolution(before(x)) + bias), where the padding is zero after `before`. A
/// ChannelAffine without a scale is left out, and so is whatever else is null.
struct DepthwiseForward {
  ConvShape shape;
  const float* x = nullptr;
  Expansion expansion;
  ChannelAffine before;
  const float* weight = nullptr;
  const float* bias = nullptr;
  ChannelAffine after;
  float* y = nullptr;
  /// y's mean and biased variance, as [C] or `per_image` as [N, C]. Both or neither.
  float* mean = nullptr;
  float* variance = nullptr;
  bool per_image = false;
};

void depthwise_forward(const DepthwiseForward& pass);

/// Takes a gradient back through gate * norm(y), whose mean over each image was used too:
///   g = (gradient * gate + mean_gradient) * activation'
///   y's gradient = scale * g + slope * (y - mean) + offset
struct GatedNormGradient {
  const float* y = nullptr;
  ChannelAffine norm;
  const float* slope = nullptr;  ///< [C]
  const float* offset = nullptr;
  const float* gate = nullptr;  ///< [N, C]
  const float* mean_gradient = nullptr;
};

/// Gradients that are null are not computed. The others are overwritten.
struct DepthwiseBackward {
  ConvShape shape;
  const float* x = nullptr;
  Expansion expansion;
  ChannelAffine before;
  const float* weight = nullptr;
  const float* y_grad = nullptr;
  /// What y_grad has yet to go back through, unless `after.y` is null.
  GatedNormGradient after;
  /// With `before`, this is g, the gradient before its activation. With an expansion too, it is
  /// scale * g taken back through that, and is needed.
  float* x_grad = nullptr;
  const float* addend = nullptr;  ///< For x_grad, only with an expansion.
  float* weight_grad = nullptr;
  float* bias_grad = nullptr;
  /// [C, in]: what scale * g gives.
  float* expansion_grad = nullptr;
  /// [2, C]: the sums of g and of g * (x - mean), with `before` and `x_grad`.
  float* before_sums = nullptr;
};

void depthwise_backward(const DepthwiseBackward& pass);

}  // namespace fovea::kernels
