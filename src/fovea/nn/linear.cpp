#include "fovea/nn/linear.h"

#include <ATen/ATen.h>

#include <cmath>

namespace fovea::nn {

LinearImpl::LinearImpl(std::int64_t inputs, std::int64_t outputs) {
  const double bound = 1 / std::sqrt(static_cast<double>(inputs));
  weight = register_parameter("weight", torch::empty({outputs, inputs}).uniform_(-bound, bound));
  bias = register_parameter("bias", torch::empty({outputs}).uniform_(-bound, bound));
}

at::Tensor LinearImpl::forward(const at::Tensor& input) const {
  return at::linear(input, weight, bias);
}

}  // namespace fovea::nn
