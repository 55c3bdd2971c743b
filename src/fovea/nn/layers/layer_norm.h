#pragma once

#include <torch/nn/module.h>
#include <torch/nn/pimpl.h>

#include <cstdint>

namespace fovea::nn {

/// PyTorch's LayerNorm over one axis of channels.
class LayerNormImpl : public torch::nn::Module {
 public:
  explicit LayerNormImpl(std::int64_t channels, double epsilon = 1e-5);

  /// Of [..., C].
  at::Tensor forward(const at::Tensor& input) const;
  /// Of each pixel of [N, C, H, W]. The result is channels-last.
  at::Tensor forward_map(const at::Tensor& map) const;

  at::Tensor weight;
  at::Tensor bias;
  const double eps;
};
TORCH_MODULE(LayerNorm);

/// Over the last axis.
at::Tensor layer_norm(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias,
                      double eps);

}  // namespace fovea::nn
