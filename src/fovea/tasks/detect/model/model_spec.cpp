#include "fovea/tasks/detect/model/model_spec.h"

#include <cmath>
#include <map>

#include "fovea/base/error.h"
#include "fovea/tasks/detect/model/targets.h"

namespace fovea::detect {
namespace {

constexpr const char* kArchitectureName = "bbavectors";

// The side that the reference's published weights were trained on is not recorded.
constexpr std::int64_t kUsualLongestSide = 1500;

}  // namespace

void visit(Architecture& architecture, const auto& field) {
  std::string name = kArchitectureName;
  field("name", name);
  if (name != kArchitectureName) {
    throw InputError("the network is '{}', expected {}", name, kArchitectureName);
  }
  field("trunk", architecture.backbone);
  field("head_norm", architecture.head_norm);
  field("upright", architecture.is_upright, kMayBeAbsent);
  int stride = kStride;
  field("stride", stride);
  if (stride != kStride) {
    throw InputError("the stride is {}, but this network always has {}", stride, kStride);
  }
}

void visit(Preprocessing& steps, const auto& field) {
  field("image_size", steps.image_size);
  field("resize", steps.resize);
  field("aspect", steps.aspect, kMayBeAbsent);
  field("normalize", steps.normalize, kMayBeAbsent);
  std::string input = steps.normalize == "imagenet"
                          ? "RGB, (value / white - ImageNet's mean) / its standard deviation"
                          : "BGR, value / white - 0.5";
  field("input", input, kMayBeAbsent);
  field("bands", steps.format.bands);
  field("range", steps.format.range);
  field("tiling", steps.tiling);
  field("trained_side", steps.trained_side);
}

Extent usual_input(const Preprocessing& steps) {
  const std::int64_t side = steps.image_size;
  const double share = std::min(steps.aspect, 1 / steps.aspect);
  const std::int64_t shorter = std::min<std::int64_t>(
      side, 32 * std::llround(std::ceil(share * static_cast<double>(side) / 32)));
  return steps.aspect > 1 ? Extent{side, shorter} : Extent{shorter, side};
}

Extent input_for(const Preprocessing& steps, Extent view) {
  const std::int64_t side = steps.image_size;
  const Extent input = usual_input(steps);
  const bool fits = view.width * side <= input.width * view.longer_side() &&
                    view.height * side <= input.height * view.longer_side();
  return fits && steps.resize == "fit" ? input : Extent{side, side};
}

Tiling tiling_for(const Preprocessing& steps, Extent scene) {
  const auto size = static_cast<int>(
      std::clamp<std::int64_t>(steps.trained_side > 0 ? steps.trained_side : kUsualLongestSide,
                               kMinTileSize, kMaxImageSide));
  if (steps.tiling.size > 0 || !steps.tiles_large_scenes ||
      scene.longer_side() <= kLargeSceneFactor * size) {
    return steps.tiling;
  }
  Tiling tiling{.size = std::min(size, kMaxTileSize)};
  tiling.overlap = steps.large_scene_overlap.value_or(tiling.size / 3);
  require_valid(tiling);
  return tiling;
}

void require_valid(const Preprocessing& preprocessing) {
  const int side = preprocessing.image_size;
  if (side % kStride != 0 || side < kMinImageSize || side > kMaxImageSize) {
    throw InputError("the image size is {}, expected a multiple of the stride {} from {} to {}",
                     side, kStride, kMinImageSize, kMaxImageSize);
  }
  if (preprocessing.resize != "fit" && preprocessing.resize != "stretch") {
    throw InputError("the resizing is '{}', expected fit or stretch", preprocessing.resize);
  }
  if (preprocessing.normalize != "reference" && preprocessing.normalize != "imagenet") {
    throw InputError("the normalisation is '{}', expected reference or imagenet",
                     preprocessing.normalize);
  }
  if (preprocessing.aspect <= 0) {
    throw InputError("the aspect is {}, expected a width over a height", preprocessing.aspect);
  }
  require_valid(preprocessing.format);
  require_valid(preprocessing.tiling);
}

ModelInfo to_model_info(const ModelSpec& spec) {
  ModelInfo info{.task = kTaskName,
                 .architecture = fields_to_json(spec.architecture),
                 .classes = spec.classes,
                 .preprocessing = fields_to_json(spec.preprocessing)};
  info.preprocessing["nms_iou"] = spec.nms_iou;
  return info;
}

ModelSpec to_model_spec(const ModelInfo& info, const Path& path) {
  return read_metadata(path, [&] {
    ModelSpec spec{.classes = info.classes};
    fields_from_json(spec.architecture, info.architecture);
    fields_from_json(spec.preprocessing, info.preprocessing);
    spec.nms_iou = info.preprocessing.value("nms_iou", spec.nms_iou);
    require_valid(spec.preprocessing);
    if (spec.classes.empty()) {
      throw InputError("it names no classes");
    }
    return spec;
  });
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
