// What the convolution kernels are given. Everything is float32 and dense: images are [N, H, W, C]
// and weights [out, k, k, in].
#pragma once

#include <cstdint>

namespace fovea::kernels {

struct ConvShape {
  int64_t batch = 0;
  int64_t height = 0;  ///< Of the input.
  int64_t width = 0;
  int64_t in = 0;
  int64_t out = 0;
  int64_t kernel = 3;
  int64_t stride = 1;
  int64_t padding = 1;
  int64_t end_padding = 0;  ///< More zeros below and on the right.
  /// The last this many of the `in` channels are an image of their own; see conv_takes_joined().
  int64_t more_in = 0;
  /// For a caller whose own transform amplifies the rounding errors further.
  bool keeps_tiles_small = false;

  int64_t out_height() const { return (height + 2 * padding + end_padding - kernel) / stride + 1; }
  int64_t out_width() const { return (width + 2 * padding + end_padding - kernel) / stride + 1; }
  int64_t pixels() const { return batch * height * width; }
  int64_t out_pixels() const { return batch * out_height() * out_width(); }
};

/// y = relu(residual + scale * (convolution + bias + sample_bias)). Pointers may be null.
struct ConvEpilogue {
  const float* bias = nullptr;         ///< [out]
  const float* sample_bias = nullptr;  ///< [N, out]
  const float* residual = nullptr;     ///< Like y.
  float scale = 1;
  bool relu = false;
};

struct ConvForward {
  ConvShape shape;
  const float* x = nullptr;
  const float* weight = nullptr;
  ConvEpilogue epilogue;
  float* y = nullptr;
  const float* more = nullptr;
};

/// Gradients that are null are not computed. The others are overwritten.
struct ConvBackward {
  ConvShape shape;
  const float* x = nullptr;
  const float* weight = nullptr;
  const float* y_grad = nullptr;
  const float* relu_result = nullptr;  ///< y, if the epilogue had a ReLU.
  float scale = 1;
  float* x_grad = nullptr;
  float* weight_grad = nullptr;
  float* sample_bias_grad = nullptr;  ///< [N, out]. Its sum over N is the bias's gradient.
  const float* more = nullptr;
  float* more_grad = nullptr;            ///< Wanted exactly if x_grad is.
  const float* x_grad_addend = nullptr;  ///< Another gradient of x, which x_grad then includes.
  const float* x_grad_bias = nullptr;    ///< [in], for a transposed convolution.

  ConvEpilogue x_grad_epilogue() const {
    return {.bias = x_grad_bias, .residual = x_grad_addend, .scale = scale};
  }
};

}  // namespace fovea::kernels
