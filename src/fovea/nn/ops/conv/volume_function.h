// kernels/conv/volume under autograd, for images and volumes.
#pragma once

#include <ATen/core/Tensor.h>

namespace fovea::nn {

/// Each of `stride` and `padding` has a number for each axis.
struct VolumeConv {
  at::Tensor x;
  at::Tensor more;  ///< Further channels, or undefined. Never for a transposed convolution.
  at::Tensor weight;
  at::Tensor bias;
  at::IntArrayRef stride;
  at::IntArrayRef padding;
  bool transposed = false;
  /// Of a transposed convolution. Empty for none.
  at::IntArrayRef output_padding;
};

/// The kernels need the last two axes to be treated alike.
bool volume_kernels_take(const VolumeConv& conv);

/// On the kernels where they take it, and else through ATen. The result is channels last.
at::Tensor volume_conv(const VolumeConv& conv);

struct WantedGradients {
  bool inputs = false;
  bool weight = false;
  bool bias = false;
};

/// Its backward pass without autograd: the gradients of x, `more`, the weight and the bias.
std::vector<at::Tensor> volume_conv_gradients(const VolumeConv& conv, const at::Tensor& y_grad,
                                              WantedGradients wanted);

}  // namespace fovea::nn
