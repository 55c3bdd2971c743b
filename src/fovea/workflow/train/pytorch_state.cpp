#include "fovea/workflow/train/pytorch_state.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <map>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"

namespace fovea {
namespace {

// Sorted, as a Json object is searched key by key.
using FileValues = std::map<std::string, Json>;

FileValues values_of(const WeightFile& file) {
  const auto& members = file.values.get_ref<const Json::object_t&>();
  return {members.begin(), members.end()};
}

std::optional<std::int64_t> whole_value(const FileValues& values, const std::string& key) {
  const auto found = values.find(key);
  return found != values.end() && found->second.is_number_integer()
             ? std::optional(found->second.get<std::int64_t>())
             : std::nullopt;
}

// Before 1.6 it stored the next epoch's index.
bool is_old_lightning(const Json& version) {
  const std::vector<std::string> parts =
      split(version.is_string() ? version.get<std::string>() : "", '.');
  return parts.size() > 1 &&
         (parts[0] == "0" || (parts[0] == "1" && parse_integer(parts[1]).value_or(6) < 6));
}

// PyTorch's ImageNet example, and its many copies. timm is one, but its version 2 stores the index.
bool follows_imagenet_example(const WeightFile& file, const FileValues& values) {
  const bool has_best_score =
      std::ranges::any_of(values,
                          [](const auto& entry) { return entry.first.starts_with("best_"); }) ||
      !take_prefix(file.other_tensors, "best_").empty();
  return file.weights_key == "state_dict" && (values.contains("arch") || has_best_score) &&
         whole_value(values, "version").value_or(1) < 2;
}

std::string optimizer_prefix_in(const FileValues& values, const std::string& source) {
  for (const std::string key :
       {"optimizer", "optimizer_state_dict", "optimizer_state", "optim", "optimizer_states.0"}) {
    if (values.contains(key + ".param_groups.1.params.0")) {
      throw InputError(
          "{}: the optimiser has several parameter groups, and the file does not say which "
          "parameters they hold",
          source);
    }
    if (values.contains(key + ".param_groups.0.params.0")) {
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
  const FileValues values = values_of(file);
  const std::string prefix = optimizer_prefix_in(values, source);
  std::vector<std::string> ids;
  const auto next_id = [&] {
    return fmt::format("{}param_groups.0.params.{}", prefix, ids.size());
  };
  while (values.contains(next_id())) {
    ids.push_back(values.at(next_id()).dump());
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
    if (values.contains(place + "step")) {
      own["step"] = at::scalar_tensor(values.at(place + "step").get<double>());
    }
    put_prefix(state, name + "/", own);
  }
  return state;
}

std::optional<std::int64_t> pytorch_finished_epochs(const WeightFile& file) {
  const FileValues values = values_of(file);
  const std::optional<std::int64_t> epoch = whole_value(values, "epoch");
  if (!epoch) {
    return std::nullopt;
  }
  if (const auto version = values.find("pytorch-lightning_version"); version != values.end()) {
    // After fit() has returned, the index is that of an epoch that never started.
    const std::int64_t count = *epoch + (is_old_lightning(version->second) ? 0 : 1);
    return std::min(
        count, whole_value(values, "loops.fit_loop.epoch_progress.total.started").value_or(count));
  }
  const bool is_count =
      file.weights_key == "model_state_dict" || follows_imagenet_example(file, values);
  return *epoch + (is_count ? 0 : 1);
}

}  // namespace fovea
