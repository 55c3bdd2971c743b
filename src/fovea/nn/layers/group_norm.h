#pragma once

#include <torch/nn/module.h>
#include <torch/nn/pimpl.h>

#include <cstdint>

#include "fovea/nn/ops/activation.h"

namespace fovea::nn {

/// PyTorch's GroupNorm, for [N, C], images and volumes. With a group for each channel, it is an
/// affine instance norm.
class GroupNormImpl : public torch::nn::Module {
 public:
  GroupNormImpl(std::int64_t groups, std::int64_t channels, double eps = 1e-5);

  /// activation(norm(input))
  at::Tensor forward(const at::Tensor& input, Activation activation = Activation::none) const;

  at::Tensor weight;
  at::Tensor bias;

 private:
  std::int64_t groups_;
  double eps_;
};
TORCH_MODULE(GroupNorm);

/// `groups` must divide the channels.
at::Tensor group_norm(const at::Tensor& input, std::int64_t groups, const at::Tensor& weight,
                      const at::Tensor& bias, double eps, Activation activation);

}  // namespace fovea::nn
