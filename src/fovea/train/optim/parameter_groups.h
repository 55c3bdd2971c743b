#pragma once

#include <torch/nn/module.h>

#include <optional>
#include <string>
#include <vector>

#include "fovea/train/settings.h"

namespace fovea {

struct ParameterGroup {
  std::string pattern;
  std::optional<double> lr;
  std::optional<double> weight_decay;
};

/// From "PATTERN:lr=X,weight-decay=X".
ParameterGroup parse_parameter_group(const std::string& text);

/// Whether `pattern` matches the parameter's name, or names a module that holds it.
bool selects_parameter(const std::string& pattern, const std::string& name);

/// A pattern that selects nothing is a mistake, which would otherwise pass silently.
void require_selected_parameter(const torch::nn::Module& network, const std::string& pattern,
                                const std::string& option);

/// Decides which parameters learn. Those that the network itself froze never do.
class Freezer {
 public:
  Freezer(torch::nn::Module& network, const TrainSettings& settings);
  Freezer(const Freezer&) = delete;
  Freezer& operator=(const Freezer&) = delete;
  /// Thaws what it froze, so that another trainer finds the network as it was.
  ~Freezer();

  /// Puts the network in training mode, with the settings' parts and `also_frozen` frozen.
  void start_training(const std::vector<std::string>& also_frozen = {});

 private:
  torch::nn::Module& network_;
  const TrainSettings& settings_;
  std::vector<std::pair<std::string, at::Tensor>> learnable_;
};

}  // namespace fovea
