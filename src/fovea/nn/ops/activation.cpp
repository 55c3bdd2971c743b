#include "fovea/nn/ops/activation.h"

#include <ATen/ATen.h>

namespace fovea::nn {

at::Tensor activate(const at::Tensor& input, Activation activation) {
  if (activation == Activation::relu) {
    return at::relu(input);
  }
  if (activation == Activation::silu) {
    return at::silu(input);
  }
  if (activation == Activation::leaky_relu) {
    return at::leaky_relu(input, kernels::kLeakySlope);
  }
  return input;
}

}  // namespace fovea::nn
