#include "fovea/tasks/superres/model/model_spec.h"

#include <cmath>

#include "fovea/base/error.h"
#include "fovea/base/log/log.h"
#include "fovea/base/text/text.h"
#include "fovea/nn/initial_weights.h"
#include "fovea/tasks/superres/data/picture.h"
#include "fovea/train/run/weights.h"

namespace fovea::superres {
namespace {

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

ModelInfo to_model_info(const ModelSpec& spec) {
  ModelInfo info{.task = kTaskName,
                 .architecture = fields_to_json(spec.architecture),
                 .preprocessing = {{"pixel_type", type_name(spec.range.type)},
                                   {"range", spec.range.peak},
                                   {"network_range", spec.network_range}}};
  if (spec.degradation != Degradation()) {
    info.preprocessing["degradation"] = fields_to_json(spec.degradation);
  }
  return info;
}

ModelSpec to_model_spec(const ModelInfo& info, const std::string& source) {
  if (info.task != kTaskName) {
    throw InputError("{}: a model for {}, not for {}", source, info.task, kTaskName);
  }
  return read_metadata(source, [&] {
    const Json& values = info.preprocessing;
    ModelSpec spec{.range = data_range_from_json(values),
                   .network_range = values.at("network_range").get<double>()};
    if (!std::isfinite(spec.network_range) || spec.network_range <= 0) {
      throw InputError("network_range is {}; expected a positive number", spec.network_range);
    }
    fields_from_json(spec.architecture, info.architecture);
    check_architecture(spec.architecture);
    if (values.contains("degradation")) {
      fields_from_json(spec.degradation, values.at("degradation"));
    }
    return spec;
  });
}

std::shared_ptr<Network> load_network(const ModelSpec& spec, const StateDict& weights,
                                      const std::string& source) {
  // The sizes are checked against the tensors first, as they decide how much is allocated.
  const Architecture& wanted = spec.architecture;
  const Architecture found = architecture_of_weights(weights, source);
  if (found.blocks != wanted.blocks || found.width != wanted.width ||
      found.scales != wanted.scales || found.is_multi_scale() != wanted.is_multi_scale() ||
      found.groups != wanted.groups || found.layers != wanted.layers ||
      found.growth != wanted.growth) {
    throw InputError("{}: the weights are those of {}, not of {}", source, describe(found),
                     describe(wanted));
  }
  const nn::WeightsWillBeLoaded unset;
  auto network =
      std::make_shared<Network>(wanted, spec.network_range, std::vector<double>(wanted.channels));
  load_strict(*network, weights, source);
  return network;
}

void warm_start(Network& network, const StateDict& weights, const std::string& source) {
  const Architecture& wanted = network.architecture();
  const Architecture found = architecture_of_weights(weights, source);
  const StateDict own = copy_to_cpu(state_of(network));
  const std::string master = wanted.branches > 0 ? branch_prefix(0) + "." : "";

  StateDict filled;
  put_prefix(filled, found.branches == 0 ? master : "", weights);
  if (found.scales != wanted.scales && !wanted.is_multi_scale() && found.branches == 0) {
    fit_upsampler(filled, own, master + (wanted.is_rdn() ? "UPNet." : "tail.0."), source);
  }
  for (int branch = found.branches + 1; branch <= wanted.branches; ++branch) {
    const std::string prefix = branch_prefix(branch) + ".";
    put_prefix(filled, prefix, take_prefix(own, prefix));
    log_info(fmt::format("{} has no branch {}, so {}* is new", source, branch, prefix));
  }
  load_strict(network, filled, source);
}

}  // namespace fovea::superres
