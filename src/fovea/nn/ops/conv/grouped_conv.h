// Depthwise and grouped convolutions on our own kernels.
#pragma once

#include <ATen/core/Tensor.h>

#include "fovea/nn/conv.h"

namespace fovea::nn {

bool grouped_kernels_take(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias,
                          const ConvGeometry& geometry);

/// conv2d() without its epilogue. Undefined for a layer that is left to ATen.
at::Tensor grouped_conv2d_with_kernels(const at::Tensor& x, const at::Tensor& weight,
                                       const at::Tensor& bias, const ConvGeometry& geometry);

}  // namespace fovea::nn
