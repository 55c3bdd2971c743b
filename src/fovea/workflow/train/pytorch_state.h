#pragma once

#include <torch/nn/module.h>

#include <cstdint>
#include <optional>
#include <string>

#include "fovea/train/settings.h"
#include "fovea/weights/pytorch/weights.h"

namespace fovea {

/// The state of the optimiser in a PyTorch checkpoint, under the names that Optimizer uses.
/// PyTorch numbers its parameters, so they must be the network's, in one group and in order.
StateDict pytorch_optimizer_state(const WeightFile& file, const torch::nn::Module& network,
                                  const OptimizerSettings& settings, const std::string& source);

/// How many epochs lie behind a checkpoint. Its `epoch` is that count in PyTorch's ImageNet example
/// and in scripts that save `model_state_dict`. In the others, like torchvision's, timm's and
/// Lightning's, it is an index from 0.
std::optional<std::int64_t> pytorch_finished_epochs(const WeightFile& file);

}  // namespace fovea
