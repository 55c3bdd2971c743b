#pragma once

#include <torch/nn/module.h>
#include <torch/nn/pimpl.h>

#include <cstdint>
#include <string>

#include "fovea/nn/conv.h"
#include "fovea/nn/ops/activation.h"

namespace fovea::nn {

/// Scales each channel by a gate that is computed from the means of all (Hu et al., 2018).
class SqueezeExciteImpl : public torch::nn::Module {
 public:
  SqueezeExciteImpl(std::int64_t width, std::int64_t hidden, Activation activation,
                    const std::string& squeeze_name, const std::string& excite_name);

  /// [N, C, H, W] to [N, C, 1, 1].
  at::Tensor gate(const at::Tensor& map) const;
  /// relu(shortcut + map * gate(map))
  at::Tensor forward(const at::Tensor& map, const at::Tensor& shortcut) const;

  Conv2d squeeze;
  Conv2d excite;

 private:
  Activation activation_;
};
TORCH_MODULE(SqueezeExcite);

}  // namespace fovea::nn
