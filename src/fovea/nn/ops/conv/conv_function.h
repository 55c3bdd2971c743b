#pragma once

#include <ATen/core/Tensor.h>

#include "fovea/kernels/conv/problem.h"
#include "fovea/nn/conv.h"

namespace fovea::nn {

kernels::ConvShape conv_shape(at::IntArrayRef x_sizes, const at::Tensor& weight,
                              const ConvGeometry& geometry);

/// Whether conv2d_with_kernels() may be given these. Arguments that do not fit together are left
/// to ATen, which has the messages for them.
bool conv_kernels_take(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias,
                       const ConvGeometry& geometry, const Epilogue& epilogue);

/// conv2d() on our own kernels, as one node of the autograd graph.
at::Tensor conv2d_with_kernels(const at::Tensor& x, const at::Tensor& weight,
                               const at::Tensor& bias, const ConvGeometry& geometry,
                               const Epilogue& epilogue);

struct ForkedConv {
  at::Tensor y;
  at::Tensor x;
};

/// conv.forward(x, epilogue), and x again for a shortcut around it. The gradient that comes back
/// through that x is added as the convolution writes its own, which saves a pass over the map.
ForkedConv forward_forked(const Conv2dImpl& conv, const at::Tensor& x,
                          const Epilogue& epilogue = {});

}  // namespace fovea::nn
