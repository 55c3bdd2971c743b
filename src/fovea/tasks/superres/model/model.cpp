#include "fovea/tasks/superres/model/model.h"

#include <cmath>

#include "fovea/base/error.h"
#include "fovea/base/log.h"
#include "fovea/base/text.h"
#include "fovea/tasks/superres/data/picture.h"
#include "fovea/train/run/weights.h"

namespace fovea::superres {
namespace {

double positive_field(const Json& json, const char* name) {
  const auto value = json.at(name).get<double>();
  if (!std::isfinite(value) || value <= 0) {
    throw InputError("{} is {}; expected a positive number", name, value);
  }
  return value;
}

at::ScalarType pixel_type_named(const std::string& name) {
  for (const at::ScalarType type : {at::kByte, at::kUInt16, at::kFloat}) {
    if (type_name(type) == name) {
      return type;
    }
  }
  throw InputError("the pixel type '{}' is not one of uint8, uint16, float32", name);
}

/// Gives `weights` the network's own upsampler stages wherever theirs do not fit.
void fit_upsampler(StateDict& weights, const StateDict& own, const std::string& prefix,
                   const std::string& source) {
  std::erase_if(weights, [&](const auto& entry) {
    const auto found = own.find(entry.first);
    return entry.first.starts_with(prefix) &&
           (found == own.end() || found->second.sizes() != entry.second.sizes());
  });
  std::vector<std::string> unfilled;
  for (const auto& [name, tensor] : own) {
    if (name.starts_with(prefix) && weights.emplace(name, tensor).second) {
      unfilled.push_back(name);
    }
  }
  if (!unfilled.empty()) {
    log_info(fmt::format("{} is of another scale, so the upsampler is new: {}", source,
                         join(unfilled, ", ")));
  }
}

}  // namespace

ModelInfo to_model_info(const ModelFacts& facts) {
  return {.task = kTaskName,
          .architecture = to_json(facts.architecture),
          .preprocessing = {{"pixel_type", type_name(facts.range.type)},
                            {"range", facts.range.peak},
                            {"network_range", facts.network_range}}};
}

ModelFacts model_facts(const ModelInfo& info, const std::string& source) {
  if (info.task != kTaskName) {
    throw InputError("{}: a model for {}, not for {}", source, info.task, kTaskName);
  }
  try {
    const Json& values = info.preprocessing;
    return {.architecture = architecture_from_json(info.architecture),
            .range = {.type = pixel_type_named(values.at("pixel_type").get<std::string>()),
                      .peak = positive_field(values, "range")},
            .network_range = positive_field(values, "network_range")};
  } catch (const std::exception& failure) {
    throw InputError("{}: the model's description is damaged: {}", source, failure.what());
  }
}

std::shared_ptr<Network> load_network(const ModelFacts& facts, const StateDict& weights,
                                      const std::string& source) {
  // The sizes are checked against the tensors first, as they decide how much is allocated.
  const Architecture& wanted = facts.architecture;
  const Architecture found = architecture_of_weights(weights, source);
  if (found.blocks != wanted.blocks || found.width != wanted.width ||
      found.scales != wanted.scales || found.is_multi_scale() != wanted.is_multi_scale()) {
    throw InputError("{}: the weights are those of {}, not of {}", source, describe(found),
                     describe(wanted));
  }
  auto network =
      std::make_shared<Network>(wanted, facts.network_range, std::vector<double>(wanted.channels));
  load_strict(*network, weights, source);
  return network;
}

Model load_model(const ModelFile& file, at::Device device) {
  if (file.weights.empty() && file.info.architecture.value("name", Json()) == kBicubicName) {
    return {.name = kBicubicName};
  }
  const std::string source = file.path.string();
  const ModelFacts facts = model_facts(file.info, source);
  Model model{
      .network = load_network(facts, file.weights, source), .range = facts.range, .name = source};
  model.network->to(device);
  model.network->eval();
  return model;
}

void warm_start(Network& network, const StateDict& weights, const std::string& source) {
  const Architecture& wanted = network.architecture();
  const Architecture found = architecture_of_weights(weights, source);
  const StateDict own = copy_to_cpu(state_of(network));
  const std::string master = wanted.branches > 0 ? branch_prefix(0) + "." : "";

  StateDict filled;
  put_prefix(filled, weights.contains("head.0.weight") ? master : "", weights);
  if (found.scales != wanted.scales && !wanted.is_multi_scale() && found.branches == 0) {
    fit_upsampler(filled, own, master + "tail.0.", source);
  }
  for (int branch = found.branches + 1; branch <= wanted.branches; ++branch) {
    const std::string prefix = branch_prefix(branch) + ".";
    put_prefix(filled, prefix, take_prefix(own, prefix));
    log_info(fmt::format("{} has no branch {}, so {}* is new", source, branch, prefix));
  }
  load_strict(network, filled, source);
}

}  // namespace fovea::superres
