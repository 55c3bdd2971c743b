#include "fovea/nn/backbones/trunk.h"

#include <ATen/ATen.h>

#include <functional>

#include "fovea/base/error.h"
#include "fovea/base/text.h"
#include "fovea/nn/backbones/parts.h"

namespace fovea::nn {
namespace {

struct TrunkEntry {
  std::string name;
  std::string repository;
  std::function<std::shared_ptr<Trunk>(const TrunkOptions&)> make;
};

const std::vector<TrunkEntry>& trunk_entries() {
  using enum ResNetBlockKind;
  const auto resnet = [](ResNetBlockKind kind, const StageDepths& depths) {
    return std::bind_front(make_resnet, kind, depths);
  };
  const auto densenet = [](std::int64_t growth, const StageDepths& depths) {
    return std::bind_front(make_densenet, growth, depths);
  };
  static const std::vector<TrunkEntry> entries = {
      {"resnet18", "timm/resnet18.a1_in1k", resnet(basic, {2, 2, 2, 2})},
      {"resnet34", "timm/resnet34.a1_in1k", resnet(basic, {3, 4, 6, 3})},
      {"resnet50", "timm/resnet50.a1_in1k", resnet(bottleneck, {3, 4, 6, 3})},
      {"resnet101", "timm/resnet101.a1_in1k", resnet(bottleneck, {3, 4, 23, 3})},
      {"resnet152", "timm/resnet152.a1_in1k", resnet(bottleneck, {3, 8, 36, 3})},
      {"densenet121", "timm/densenet121.tv_in1k", densenet(32, {6, 12, 24, 16})},
      {"densenet161", "timm/densenet161.tv_in1k", densenet(48, {6, 12, 36, 24})},
      {"densenet169", "timm/densenet169.tv_in1k", densenet(32, {6, 12, 32, 32})},
      {"seresnet101", "timm/legacy_seresnet101.in1k", resnet(se_bottleneck, {3, 4, 23, 3})},
      {"seresnext101_32x4d", "timm/legacy_seresnext101_32x4d.in1k",
       resnet(se_grouped, {3, 4, 23, 3})},
  };
  return entries;
}

const TrunkEntry& trunk_entry(const std::string& name) {
  for (const TrunkEntry& entry : trunk_entries()) {
    if (entry.name == name) {
      return entry;
    }
  }
  throw InputError("model '{}' is not one of {}{}", name, join(trunk_names(), ", "),
                   suggestion(name, trunk_names()));
}

/// A published tensor's name within the trunk, or "" for a tensor of the head.
std::string name_within_trunk(std::string name) {
  for (const char* head : {"fc.", "classifier.", "last_linear."}) {
    if (name.starts_with(head)) {
      return "";
    }
  }
  const std::string_view wrapper = "features.";
  if (name.starts_with(wrapper)) {
    name.erase(0, wrapper.size());
  }
  // torchvision's DenseNet files are from a time when names could hold dots: "norm.1.weight".
  for (const char* dotted : {".norm.1.", ".norm.2.", ".conv.1.", ".conv.2."}) {
    const std::size_t at = name.find(dotted);
    if (at != std::string::npos) {
      name.erase(name.find('.', at + 1), 1);
    }
  }
  return name;
}

/// Keeps the response to a flat grey image, whose channels are all equal.
at::Tensor adapt_first_conv(at::Tensor weight, const TrunkOptions& options) {
  const std::int64_t channels = options.input_channels;
  if (weight.size(1) != channels) {
    weight = (weight.sum(1, /*keepdim=*/true) / channels).repeat({1, channels, 1, 1});
  }
  if (options.small_stem && weight.size(2) == 7) {
    // Rows and columns 0 to 2, 3 and 4 to 6 each become one.
    const at::Tensor merged = torch::tensor({0, 0, 0, 1, 2, 2, 2}, at::kLong);
    const at::Tensor merge = at::one_hot(merged, 3).to(weight.options());
    weight = merge.t().matmul(weight).matmul(merge);
  }
  return weight;
}

}  // namespace

std::vector<std::string> trunk_names() {
  std::vector<std::string> names;
  for (const TrunkEntry& entry : trunk_entries()) {
    names.push_back(entry.name);
  }
  return names;
}

std::shared_ptr<Trunk> make_trunk(const std::string& name, const TrunkOptions& options) {
  return trunk_entry(name).make(options);
}

void adopt_layers(torch::nn::Module& parent, const torch::nn::Module& donor) {
  for (const auto& child : donor.named_children()) {
    parent.register_module(child.key(), child.value());
  }
}

std::string imagenet_repository(const std::string& name) { return trunk_entry(name).repository; }

std::map<std::string, at::Tensor> imagenet_trunk_weights(
    const std::map<std::string, at::Tensor>& published, const TrunkOptions& options) {
  std::map<std::string, at::Tensor> weights;
  for (const auto& [published_name, tensor] : published) {
    const std::string name = name_within_trunk(published_name);
    if (name.empty()) {
      continue;
    }
    const bool first =
        name == "conv1.weight" || name == "conv0.weight" || name == "layer0.conv1.weight";
    weights[name] = first && tensor.dim() == 4 ? adapt_first_conv(tensor, options) : tensor;
    // Files from before PyTorch 0.4.1 lack the counter.
    if (name.ends_with(".running_mean")) {
      weights.try_emplace(name.substr(0, name.rfind('.')) + ".num_batches_tracked",
                          at::zeros({}, at::kLong));
    }
  }
  return weights;
}

}  // namespace fovea::nn
