#include "fovea/nn/backbones/backbone.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/nn/backbones/parts.h"
#include "fovea/nn/ops/spatial/pooling.h"

namespace fovea::nn {
namespace {

const std::vector<BackboneFacts>& backbone_rows() {
  static const std::vector<BackboneFacts> rows = [] {
    std::vector<BackboneFacts> all;
    for (const auto family :
         {resnet_rows, densenet_rows, efficientnet_rows, convnext_rows, vision_transformer_rows}) {
      std::ranges::move(family(), std::back_inserter(all));
    }
    return all;
  }();
  return rows;
}

/// A backbone whose first layer has this weight, or null.
const BackboneFacts* starting_with(const std::string& name, const at::Tensor& tensor) {
  const auto found = std::ranges::find_if(backbone_rows(), [&](const BackboneFacts& row) {
    return name == row.first_layer + ".weight";
  });
  return tensor.dim() == 4 && found != backbone_rows().end() ? &*found : nullptr;
}

/// A published tensor's name within the backbone, or "" for a tensor of the head.
std::string name_within_backbone(std::string name) {
  for (const BackboneFacts& row : backbone_rows()) {
    if (name.starts_with(row.head + ".")) {
      return "";
    }
  }
  for (const BackboneFacts& row : backbone_rows()) {
    if (!row.prefix.empty() && name.starts_with(row.prefix)) {
      name.erase(0, row.prefix.size());
      break;
    }
  }
  return name;
}

/// Keeps the response to a flat grey image, whose channels are all equal.
at::Tensor adapt_first_conv(at::Tensor weight, const BackboneOptions& options) {
  const std::int64_t channels = options.input_channels;
  if (weight.size(1) != channels) {
    weight = (weight.sum(1, /*keepdim=*/true) / channels).repeat({1, channels, 1, 1});
  }
  if (options.small_stem && weight.size(2) > 3) {
    // The rows and columns before the middle, in it and after it each become one.
    const at::Tensor merged = at::ones({weight.size(2)}, at::kLong);
    const std::int64_t outer = (weight.size(2) - 1) / 2;
    merged.slice(0, 0, outer).fill_(0);
    merged.slice(0, -outer).fill_(2);
    const at::Tensor merge = at::one_hot(merged, 3).to(weight.options());
    weight = merge.t().matmul(weight).matmul(merge);
  }
  return weight;
}

}  // namespace

at::Tensor Backbone::pooled(const at::Tensor& map) {
  return after_pooling(global_average_pool(map));
}

std::vector<std::string> backbone_names() {
  std::vector<std::string> names;
  for (const BackboneFacts& row : backbone_rows()) {
    names.push_back(row.name);
  }
  return names;
}

std::vector<std::string> pyramid_backbone_names() {
  std::vector<std::string> names = backbone_names();
  std::erase_if(names,
                [](const std::string& name) { return backbone_facts(name).is_transformer(); });
  return names;
}

const BackboneFacts& backbone_facts(const std::string& name) {
  const auto found = std::ranges::find(backbone_rows(), name, &BackboneFacts::name);
  if (found == backbone_rows().end()) {
    throw InputError("model '{}' is not one of {}{}", name, join(backbone_names(), ", "),
                     suggestion(name, backbone_names()));
  }
  return *found;
}

std::shared_ptr<Backbone> make_backbone(const std::string& name, const BackboneOptions& options) {
  return backbone_facts(name).make(options);
}

void adopt_layers(torch::nn::Module& parent, const torch::nn::Module& donor) {
  for (const auto& child : donor.named_children()) {
    parent.register_module(child.key(), child.value());
  }
}

void register_head(torch::nn::Module& parent, const std::string& name,
                   const std::shared_ptr<torch::nn::Module>& layer) {
  const std::size_t dot = name.find('.');
  if (dot == std::string::npos) {
    parent.register_module(name, layer);
    return;
  }
  const std::string outer = name.substr(0, dot);
  const auto holder = std::make_shared<torch::nn::Module>();
  if (const auto children = parent.named_children(); children.contains(outer)) {
    adopt_layers(*holder, *children[outer]);
    parent.replace_module(outer, holder);
  } else {
    parent.register_module(outer, holder);
  }
  register_head(*holder, name.substr(dot + 1), layer);
}

std::optional<std::string> find_head(const std::map<std::string, at::Tensor>& published) {
  for (const BackboneFacts& row : backbone_rows()) {
    if (published.contains(row.head + ".weight")) {
      return row.head;
    }
  }
  return std::nullopt;
}

std::optional<BackboneOptions> find_stem(const std::map<std::string, at::Tensor>& published,
                                         bool small_stem) {
  for (const auto& [name, weight] : published) {
    if (const BackboneFacts* row = starting_with(name_within_backbone(name), weight)) {
      return BackboneOptions{
          .input_channels = weight.size(1),
          .small_stem = row->small_stem_shows ? weight.size(2) == 3 : small_stem};
    }
  }
  return std::nullopt;
}

std::map<std::string, at::Tensor> imagenet_backbone_weights(
    const std::map<std::string, at::Tensor>& published, const BackboneOptions& options) {
  std::map<std::string, at::Tensor> weights;
  for (const auto& [published_name, tensor] : published) {
    const std::string name = name_within_backbone(published_name);
    if (name.empty()) {
      continue;
    }
    weights[name] =
        starting_with(name, tensor) != nullptr ? adapt_first_conv(tensor, options) : tensor;
    // Files from before PyTorch 0.4.1 lack the counter.
    if (name.ends_with(".running_mean")) {
      weights.try_emplace(name.substr(0, name.rfind('.')) + ".num_batches_tracked",
                          at::zeros({}, at::kLong));
    }
  }
  return weights;
}

}  // namespace fovea::nn
