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
};

/// The kernels need the last two axes to be treated alike.
bool volume_kernels_take(const VolumeConv& conv);

/// On the kernels where they take it, and else through ATen. The result is channels last.
at::Tensor volume_conv(const VolumeConv& conv);

}  // namespace fovea::nn
