// Convolutions for networks that serve images [N, C, H, W] and volumes [N, C, D, H, W] alike.
// Results are channels last.
#pragma once

#include <ATen/core/Tensor.h>
#include <torch/nn/module.h>
#include <torch/nn/pimpl.h>

#include <cstdint>
#include <vector>

namespace fovea::nn {

/// One number for each axis of the image or volume.
using PerAxis = std::vector<int64_t>;

struct ConvNdOptions {
  int64_t in = 0;
  int64_t out = 0;
  PerAxis kernel;
  PerAxis stride;
  bool bias = true;
};

/// PyTorch's Conv2d or Conv3d, with a padding of half the kernel.
class ConvNdImpl : public torch::nn::Module {
 public:
  explicit ConvNdImpl(ConvNdOptions layer_options);

  /// With `more`, the input is at::cat({x, more}, 1), mostly without making that tensor.
  at::Tensor forward(const at::Tensor& x, const at::Tensor& more = {}) const;
  /// Before an instance norm, which would take the bias away again.
  at::Tensor forward_without_bias(const at::Tensor& x, const at::Tensor& more = {}) const;

  const ConvNdOptions options;
  at::Tensor weight;  ///< [out, in, kernel...], channels last.
  at::Tensor bias;
};
TORCH_MODULE(ConvNd);

/// PyTorch's ConvTranspose2d or ConvTranspose3d, without padding.
class ConvTransposeImpl : public torch::nn::Module {
 public:
  explicit ConvTransposeImpl(ConvNdOptions layer_options);

  at::Tensor forward(const at::Tensor& x) const;

  const ConvNdOptions options;
  at::Tensor weight;  ///< [in, out, kernel...], channels last.
  at::Tensor bias;
};
TORCH_MODULE(ConvTranspose);

}  // namespace fovea::nn
