#pragma once

#include <torch/nn/module.h>
#include <torch/nn/pimpl.h>

#include <cstdint>
#include <string>

namespace fovea::nn {

/// Only gives its children their names, as PyTorch's Sequential and ModuleList do:
///   Container up = register_module("up", Container());
///   norm_ = up->add(1, BatchNorm(width));  // up.1.weight
class ContainerImpl : public torch::nn::Module {
 public:
  template <typename Layer>
  Layer add(std::int64_t number, Layer layer) {
    register_module(std::to_string(number), layer);
    return layer;
  }
};
TORCH_MODULE(Container);

}  // namespace fovea::nn
