#include "fovea/tasks/detect/model/starting_weights.h"

#include "fovea/base/error.h"
#include "fovea/base/log/log.h"
#include "fovea/train/run/weights.h"

namespace fovea::detect {
namespace {

ClassNames imported_classes(const ImportRequest& request, const ClassNames& given) {
  const StateDict& weights = request.weights;
  const auto bias = weights.find(has_head_norm(weights) ? "hm.3.bias" : "hm.2.bias");
  if (bias == weights.end()) {
    throw InputError("{}: it has no tensor hm.2.bias, expected a box boundary-aware detector",
                     request.source.string());
  }
  const auto count = static_cast<std::size_t>(bias->second.numel());
  const ClassNames usual = count == 1 ? ClassNames{"ship"} : dota_classes(count);
  ClassNames classes = given.empty() ? usual : resolve_classes(given);
  if (classes.size() != count || count == 0) {
    throw InputError("{}: it has {} classes; name just that many with --classes",
                     request.source.string(), count);
  }
  return classes;
}

}  // namespace

ModelFile imported_detector(const ImportRequest& request, const Options& options,
                            const OptionSet& set) {
  const ClassNames classes = imported_classes(request, options.labels.classes);
  const std::string backbone =
      request.model.empty() ? backbone_of(request.weights).value_or("") : request.model;
  if (backbone.empty()) {
    throw InputError("{}: its backbone is no ResNet; name it with --model",
                     request.source.string());
  }
  Preprocessing reference{.resize = "stretch"};
  if (classes == dota_classes(classes.size())) {
    reference.tiling = {.size = 600, .overlap = 100, .scales = {0.5, 1}};
  }
  const ModelSpec spec{
      {backbone, has_head_norm(request.weights)}, classes, overridden(reference, options, set)};
  Network network(spec.architecture, std::ssize(classes));
  load_strict(network, request.weights, request.source.string());
  return {.info = to_model_info(spec), .weights = copy_to_cpu(state_of(network))};
}

void load_starting_weights(const Job& job, const StateDict& weights, Network& network) {
  if (take_prefix(weights, "base_network.").empty()) {
    load_weights(job, network.backbone(), nn::imagenet_backbone_weights(weights));
    log_info(fmt::format("{}: loaded into the backbone", job.init.file.string()));
  } else {
    load_weights(job, network, weights);
  }
}

}  // namespace fovea::detect
