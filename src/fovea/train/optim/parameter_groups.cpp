#include "fovea/train/optim/parameter_groups.h"

#include <algorithm>
#include <cmath>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"

namespace fovea {

ParameterGroup parse_parameter_group(const std::string& text) {
  const std::size_t colon = text.rfind(':');
  ParameterGroup group{.pattern = trim(text.substr(0, colon))};
  for (const std::string& setting :
       split(colon == std::string::npos ? "" : text.substr(colon + 1), ',')) {
    const std::vector<std::string> sides = split(setting, '=');
    const std::string key = trim(sides.front());
    const double value = sides.size() == 2 ? parse_real(trim(sides.back())).value_or(-1) : -1;
    if (!std::isfinite(value) || value < 0 || (key != "lr" && key != "weight-decay")) {
      throw InputError("--parameter-group: '{}' is not of the form 'fc.*:lr=0.01,weight-decay=0'",
                       text);
    }
    (key == "lr" ? group.lr : group.weight_decay) = value;
  }
  return group;
}

bool selects_parameter(const std::string& pattern, const std::string& name) {
  return matches_pattern(name, pattern) || matches_pattern(name, pattern + ".*");
}

void require_selected_parameter(const torch::nn::Module& network, const std::string& pattern,
                                const std::string& option) {
  const std::vector<std::string> names = network.named_parameters().keys();
  if (std::ranges::none_of(
          names, [&](const std::string& name) { return selects_parameter(pattern, name); })) {
    throw InputError("{}: '{}' matches no parameter; they are {}", option, pattern,
                     join_first(names, 6));
  }
}

Freezer::Freezer(torch::nn::Module& network, const TrainSettings& settings)
    : network_(network), settings_(settings) {
  for (const auto& item : network.named_parameters()) {
    if (item.value().requires_grad()) {
      learnable_.emplace_back(item.key(), item.value());
    }
  }
  for (const std::string& pattern : settings.freeze) {
    require_selected_parameter(network, pattern, "--freeze");
  }
  for (const std::string& pattern : settings.train_only) {
    require_selected_parameter(network, pattern, "--train-only");
  }
}

Freezer::~Freezer() {
  for (auto& [name, parameter] : learnable_) {
    parameter.set_requires_grad(true);
  }
}

void Freezer::start_training(const std::vector<std::string>& also_frozen) {
  bool any_learns = false;
  for (auto& entry : learnable_) {
    const auto selected_by = [&](const std::vector<std::string>& patterns) {
      return std::ranges::any_of(patterns, [&](const std::string& pattern) {
        return selects_parameter(pattern, entry.first);
      });
    };
    const bool learns = !selected_by(settings_.freeze) && !selected_by(also_frozen) &&
                        (settings_.train_only.empty() || selected_by(settings_.train_only));
    entry.second.set_requires_grad(learns);
    any_learns = any_learns || learns;
  }
  if (!any_learns) {
    throw InputError("every parameter is frozen, so there is nothing to train");
  }

  network_.train();
  if (settings_.frozen_statistics) {
    for (const auto& part : network_.modules(false)) {
      const std::vector<at::Tensor> parameters = part->parameters();
      if (!parameters.empty() && std::ranges::none_of(parameters, [](const at::Tensor& tensor) {
            return tensor.requires_grad();
          })) {
        part->eval();
      }
    }
  }
}

}  // namespace fovea
