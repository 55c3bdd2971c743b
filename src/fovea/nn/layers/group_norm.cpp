#include "fovea/nn/layers/group_norm.h"

#include <ATen/ATen.h>

#include "fovea/base/error.h"
#include "fovea/kernels/instruction_set.h"
#include "fovea/nn/ops/kernel_call.h"
#include "fovea/nn/ops/norm/fast_norm.h"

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

at::Tensor GroupNormImpl::forward(const at::Tensor& input, Activation activation) const {
  return group_norm(input, groups_, weight, bias, eps_, activation);
}

at::Tensor group_norm(const at::Tensor& input, std::int64_t groups, const at::Tensor& weight,
                      const at::Tensor& bias, double eps, Activation activation) {
  if constexpr (kernels::kBuilt) {
    if (fast_norm_takes(input, weight)) {
      const at::Tensor x = as_channels_last(input);
      FastNorm norm{.shape = {x.size(0), x.numel() / (x.size(0) * x.size(1)), x.size(1), groups},
                    .eps = eps,
                    .activation = activation};
      measure_statistics(norm, x);
      return fast_norm(norm, x, weight, bias, {});
    }
  }
  return activate(at::group_norm(input, groups, weight, bias, eps), activation);
}

}  // namespace fovea::nn
