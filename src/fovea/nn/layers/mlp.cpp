#include "fovea/nn/layers/mlp.h"

#include <ATen/ATen.h>

#include "fovea/nn/ops/gelu.h"

namespace fovea::nn {

at::Tensor ResidualMlp::forward(const at::Tensor& x, const at::Tensor& residual) const {
  return at::addcmul(residual, gamma, fc2->forward(nn::gelu(fc1->forward(norm->forward(x)))));
}

}  // namespace fovea::nn
