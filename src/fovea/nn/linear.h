#pragma once

#include <torch/nn/module.h>
#include <torch/nn/pimpl.h>

#include <cstdint>

namespace fovea::nn {

/// x: [..., inputs]; weight: [outputs, inputs]; bias: [outputs] or undefined.
at::Tensor linear(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias);

/// PyTorch's Linear: [..., inputs] to [..., outputs].
class LinearImpl : public torch::nn::Module {
 public:
  LinearImpl(std::int64_t inputs, std::int64_t outputs);

  at::Tensor forward(const at::Tensor& input) const;

  at::Tensor weight;
  at::Tensor bias;
};
TORCH_MODULE(Linear);

}  // namespace fovea::nn
