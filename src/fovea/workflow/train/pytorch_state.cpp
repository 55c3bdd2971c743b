#include "fovea/workflow/train/pytorch_state.h"

#include <ATen/ATen.h>

#include "fovea/base/error.h"

namespace fovea {
namespace {

std::string optimizer_prefix_in(const WeightFile& file, const std::string& source) {
  for (const std::string key : {"optimizer", "optimizer_state_dict", "optimizer_state", "optim"}) {
    if (file.values.contains(key + ".param_groups.1.params.0")) {
      throw InputError(
          "{}: the optimiser has several parameter groups, and the file does not say which "
          "parameters they hold",
          source);
    }
    if (file.values.contains(key + ".param_groups.0.params.0")) {
      return key + ".";
    }
  }
  throw InputError("{}: the file holds no optimiser state to carry on from", source);
}

// What tells PyTorch's optimisers apart.
std::string telling_state_name(const std::string& optimizer) {
  if (optimizer == "sgd") {
    return "momentum_buffer";
  }
  return optimizer == "rmsprop" ? "square_avg" : "exp_avg";
}

}  // namespace

StateDict pytorch_optimizer_state(const WeightFile& file, const torch::nn::Module& network,
                                  const OptimizerSettings& settings, const std::string& source) {
  const std::string prefix = optimizer_prefix_in(file, source);
  std::vector<std::string> ids;
  const auto next_id = [&] {
    return fmt::format("{}param_groups.0.params.{}", prefix, ids.size());
  };
  while (file.values.contains(next_id())) {
    ids.push_back(file.values.at(next_id()).dump());
  }

  auto parameters = network.named_parameters().pairs();
  if (parameters.size() != ids.size()) {
    std::erase_if(parameters, [](const auto& entry) { return !entry.second.requires_grad(); });
  }
  if (parameters.size() != ids.size()) {
    throw InputError("{}: the optimiser has {} parameters, but the network trains {}", source,
                     ids.size(), parameters.size());
  }

  StateDict state;
  for (std::size_t index = 0; index < ids.size(); ++index) {
    const auto& [name, parameter] = parameters[index];
    const std::string place = fmt::format("{}state.{}.", prefix, ids[index]);
    StateDict own = take_prefix(file.other_tensors, place);
    const bool is_other_kind = !own.contains(telling_state_name(settings.name)) ||
                               (settings.name == "sgd" && own.contains("square_avg"));
    if (!own.empty() && is_other_kind) {
      throw InputError("{}: the optimiser's state is not that of {}; set --optimizer to match",
                       source, settings.name);
    }
    for (const auto& [kind, tensor] : own) {
      if (kind != "step" && tensor.sizes() != parameter.sizes()) {
        throw InputError("{}: the optimiser's parameter {} has the shape {}, but {} has {}", source,
                         index, c10::str(tensor.sizes()), name, c10::str(parameter.sizes()));
      }
    }
    // Before PyTorch 1.12 the count was a plain number.
    if (file.values.contains(place + "step")) {
      own["step"] = at::scalar_tensor(file.values.at(place + "step").get<double>());
    }
    put_prefix(state, name + "/", own);
  }
  return state;
}

std::optional<std::int64_t> pytorch_finished_epochs(const WeightFile& file) {
  if (!file.values.contains("epoch") || !file.values.at("epoch").is_number_integer()) {
    return std::nullopt;
  }
  return file.values.at("epoch").get<std::int64_t>() +
         (file.weights_key == "model_state_dict" ? 0 : 1);
}

}  // namespace fovea
