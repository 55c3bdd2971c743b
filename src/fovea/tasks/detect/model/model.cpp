#include "fovea/tasks/detect/model/model.h"

#include <map>

#include "fovea/base/error.h"
#include "fovea/tasks/detect/model/targets.h"

namespace fovea::detect {
namespace {

constexpr const char* kArchitectureName = "bbavectors";

ModelSettings parse_model_info(const ModelInfo& info) {
  const Json& architecture = info.architecture;
  const Json& steps = info.preprocessing;
  if (architecture.at("name") != kArchitectureName) {
    throw InputError("the network is {}, expected {}", architecture["name"].dump(),
                     kArchitectureName);
  }
  if (architecture.at("stride") != kStride) {
    throw InputError("the stride is {}, but this network always has {}",
                     architecture["stride"].dump(), kStride);
  }
  if (info.classes.empty()) {
    throw InputError("it names no classes");
  }
  ModelSettings settings{
      {architecture.at("trunk").get<std::string>(), architecture.at("head_norm").get<bool>()},
      info.classes,
      {.image_size = steps.at("image_size").get<int>(),
       .resize = steps.at("resize").get<std::string>(),
       .format = {steps.at("bands").get<std::vector<int>>(),
                  steps.at("range").get<std::vector<double>>()},
       .tiling = tiling_from_json(steps.at("tiling")),
       .trained_side = steps.at("trained_side").get<std::int64_t>()}};
  require_valid(settings.preprocessing);
  return settings;
}

}  // namespace

void require_valid(const Preprocessing& preprocessing) {
  const int side = preprocessing.image_size;
  if (side % kStride != 0 || side < kMinImageSize || side > kMaxImageSize) {
    throw InputError("the image size is {}, expected a multiple of the stride {} from {} to {}",
                     side, kStride, kMinImageSize, kMaxImageSize);
  }
  if (preprocessing.resize != "fit" && preprocessing.resize != "stretch") {
    throw InputError("the resizing is '{}', expected fit or stretch", preprocessing.resize);
  }
  require_valid(preprocessing.format);
  require_valid(preprocessing.tiling);
}

ModelInfo to_model_info(const ModelSettings& settings) {
  const Preprocessing& steps = settings.preprocessing;
  return {.task = kTaskName,
          .architecture = {{"name", kArchitectureName},
                           {"trunk", settings.architecture.backbone},
                           {"head_norm", settings.architecture.head_norm},
                           {"stride", kStride}},
          .classes = settings.classes,
          .preprocessing = {{"image_size", steps.image_size},
                            {"resize", steps.resize},
                            {"input", "BGR, value / white - 0.5"},
                            {"bands", steps.format.bands},
                            {"range", steps.format.range},
                            {"tiling", to_json(steps.tiling)},
                            {"trained_side", steps.trained_side}}};
}

ModelSettings model_settings(const ModelInfo& info, const Path& path) {
  try {
    return parse_model_info(info);
  } catch (const std::exception& fault) {
    throw InputError("{}: not a usable detector: {}", path.string(), fault.what());
  }
}

std::optional<std::string> backbone_of(const StateDict& weights) {
  int blocks = 0;
  while (weights.contains(fmt::format("base_network.layer3.{}.conv1.weight", blocks))) {
    ++blocks;
  }
  const bool has_bottlenecks = weights.contains("base_network.layer3.0.conv3.weight");
  const std::map<std::pair<int, bool>, std::string> backbones = {{{2, false}, "resnet18"},
                                                                 {{6, false}, "resnet34"},
                                                                 {{6, true}, "resnet50"},
                                                                 {{23, true}, "resnet101"},
                                                                 {{36, true}, "resnet152"}};
  const auto found = backbones.find({blocks, has_bottlenecks});
  return found == backbones.end() ? std::nullopt : std::optional(found->second);
}

bool has_head_norm(const StateDict& weights) { return weights.contains("hm.1.running_mean"); }

}  // namespace fovea::detect
