#pragma once

#include <memory>
#include <string>

#include "fovea/nn/backbones/backbone.h"
#include "fovea/nn/initial_weights.h"
#include "fovea/train/run/weights.h"
#include "fovea/weights/model_file.h"

namespace fovea {

/// A network made of `arguments`, with exactly these weights, in evaluation mode on `device`.
template <typename Network>
std::shared_ptr<Network> trained_network(const StateDict& weights, const Path& source,
                                         at::Device device, const auto&... arguments) {
  const nn::WeightsWillBeLoaded unset;
  auto network = std::make_shared<Network>(arguments...);
  load_strict(*network, weights, source.string());
  network->to(device);
  network->eval();
  return network;
}

/// `--pretrained`: fetches the ImageNet weights of the backbone `name`, unless they are at hand.
void load_imagenet_weights(nn::Backbone& backbone, const std::string& name,
                           const nn::BackboneOptions& options = {});

}  // namespace fovea
