// Backward passes that the kernels cannot take, as autograd must see into them.
#pragma once

#include <ATen/ATen.h>

#include <functional>
#include <vector>

#include "fovea/nn/conv.h"

namespace fovea::nn {

using Tensors = std::vector<at::Tensor>;

/// True for a second derivative, and for a gradient that is batched or traced.
bool needs_aten_gradients(const at::Tensor& incoming);

/// The gradient of each of `inputs` that wants one, from `forward` on the reference kernels.
Tensors aten_gradients(const Tensors& inputs, const at::Tensor& incoming,
                       const std::function<at::Tensor(const Tensors&)>& forward);

/// What passes a ReLU that gave `result`. All of it, if that is undefined.
at::Tensor through_relu(const at::Tensor& incoming, const at::Tensor& result);

struct ConvGradientRequest {
  at::Tensor x;
  at::Tensor weight;
  ConvGeometry geometry;
  double scale = 1;
  bool for_bias = false;
  bool for_sample_bias = false;
  bool for_residual = false;
};

/// Of x, the weight, the bias, the samples' bias and the residual, and then an undefined one.
Tensors aten_conv_gradients(const ConvGradientRequest& request, const at::Tensor& incoming);

}  // namespace fovea::nn
