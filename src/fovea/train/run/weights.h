#pragma once

#include <torch/nn/module.h>

#include <string>
#include <vector>

#include "fovea/weights/state_dict.h"

namespace fovea {

/// Parameters and buffers by name. They are the network's own tensors, not copies.
StateDict state_of(const torch::nn::Module& network);
/// A copy on the CPU that shares nothing with `tensors`.
StateDict copy_to_cpu(const StateDict& tensors);

struct LoadReport {
  std::vector<std::string> loaded;
  /// In both, with different shapes: "fc.weight (file [1000, 512], network [3, 512])".
  std::vector<std::string> mismatched;
  /// Only in the file.
  std::vector<std::string> unused;
  /// Only in the network.
  std::vector<std::string> absent;
};

/// Copies `weights` into the network. Any difference in names or shapes is an InputError that
/// starts with `source`, and leaves the network as it was.
void load_strict(torch::nn::Module& network, const StateDict& weights, const std::string& source);

/// Copies what matches in name and shape, and logs the rest. Fails if nothing matches.
LoadReport load_partial(torch::nn::Module& network, const StateDict& weights,
                        const std::string& source);

}  // namespace fovea
