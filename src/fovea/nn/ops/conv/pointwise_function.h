// kernels/pointwise under autograd.
#pragma once

#include <ATen/core/Tensor.h>

#include "fovea/kernels/arithmetic.h"
#include "fovea/nn/conv.h"

namespace fovea::nn {

/// Whether this is a 1x1 convolution of one group without padding.
bool is_pointwise(const at::Tensor& weight, const ConvGeometry& geometry);

/// Whether pointwise_conv() may be given these.
bool pointwise_kernels_take(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias,
                            const ConvGeometry& geometry, const Epilogue& epilogue);

/// conv2d() on our own kernels.
at::Tensor pointwise_conv(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias,
                          const ConvGeometry& geometry, const Epilogue& epilogue);

// Call the rest only where kernels::kBuilt and fast_kernels_take() hold.

/// linear() on our own kernels. The shapes must fit.
at::Tensor pointwise_linear(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias);

/// The pixels that a 1x1 convolution with this stride meets, channels-last.
at::Tensor strided_pixels(const at::Tensor& x, int64_t stride);

/// For kernels::PointwiseForward::prepared, in prediction. `weight` is [out, in] or
/// [out, in, 1, 1]. Undefined where derived_from_weight() keeps nothing.
at::Tensor prepared_pointwise_weight(const at::Tensor& weight, kernels::Arithmetic arithmetic);

}  // namespace fovea::nn
