#include "fovea/nn/linear.h"

#include <ATen/ATen.h>

#include "fovea/nn/initial_weights.h"
#include "fovea/nn/ops/conv/pointwise_function.h"
#include "fovea/nn/ops/kernel_call.h"

namespace fovea::nn {

at::Tensor linear(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias) {
  // Shapes that do not fit are left to ATen, which has the messages for them.
  if (fast_kernels_take(x) && fast_kernels_take(weight) && x.dim() > 0 && weight.dim() == 2 &&
      x.size(-1) == weight.size(1) && absent_or_sized(bias, {weight.size(0)})) {
    return pointwise_linear(x, weight, bias);
  }
  return at::linear(x, weight, bias);
}

LinearImpl::LinearImpl(std::int64_t inputs, std::int64_t outputs) {
  weight = register_parameter("weight", initial_weights({outputs, inputs}, inputs));
  bias = register_parameter("bias", initial_weights({outputs}, inputs));
}

at::Tensor LinearImpl::forward(const at::Tensor& input) const {
  return nn::linear(input, weight, bias);
}

}  // namespace fovea::nn
