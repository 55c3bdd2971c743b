#include "fovea/nn/group_norm.h"

#include <ATen/ATen.h>

#include <vector>

#include "fovea/base/error.h"

namespace fovea::nn {

GroupNormImpl::GroupNormImpl(std::int64_t groups, std::int64_t channels, double eps)
    : weight(register_parameter("weight", torch::ones({channels}))),
      bias(register_parameter("bias", torch::zeros({channels}))),
      groups_(groups),
      eps_(eps) {
  if (groups < 1 || channels % groups != 0) {
    throw InputError("group norm: {} channels do not divide into {} groups", channels, groups);
  }
}

at::Tensor GroupNormImpl::forward(const at::Tensor& input, Activation activation,
                                  const at::Tensor& offset) {
  at::Tensor sum = input;
  if (offset.defined()) {
    std::vector<std::int64_t> shape = offset.sizes().vec();
    shape.resize(input.dim(), 1);
    sum = input + offset.reshape(shape);
  }
  return activate(at::group_norm(sum, groups_, weight, bias, eps_), activation);
}

}  // namespace fovea::nn
