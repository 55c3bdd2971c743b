#include "fovea/tasks/classify/model/network.h"

#include <ATen/ATen.h>
#include <torch/utils.h>

#include "fovea/base/error.h"
#include "fovea/nn/layers/dropout.h"
#include "fovea/nn/ops/spatial/pooling.h"

namespace fovea::classify {
namespace {

at::Tensor largest_of_runs(nn::Backbone& backbone, const at::Tensor& map, std::int64_t run) {
  const at::Tensor of_channels = backbone.after_pooling(nn::global_max_pool(map));
  return nn::global_max_pool(of_channels.unsqueeze(2).unsqueeze(3), run);
}

}  // namespace

Network::Network(const Architecture& architecture)
    : architecture_(architecture),
      backbone_(nn::make_backbone(architecture.backbone, architecture.backbone_options)) {
  if (backbone_->width() % architecture.head_run != 0) {
    throw InputError("--head-run: {} does not divide the {} channels of {}", architecture.head_run,
                     backbone_->width(), architecture.backbone);
  }
  if (const std::string prefix = backbone_prefix(); !prefix.empty()) {
    const auto features =
        register_module(prefix.substr(0, prefix.size() - 1), std::make_shared<torch::nn::Module>());
    add_learned_windows(*features);
    nn::adopt_layers(*features, *backbone_);
  } else {
    nn::adopt_layers(*this, *backbone_);
  }

  const std::int64_t features = backbone_->width() / architecture.head_run;
  classifier_ = nn::Linear(features, architecture.classes);
  nn::register_head(*this, head_name(), classifier_.ptr());
  if (architecture.table_inputs > 0) {
    add_table_branch(features);
  }
}

std::string Network::backbone_prefix() const {
  const bool slice_model = architecture_.head == "max" || !architecture_.learned_windows.empty();
  return slice_model ? "features." : nn::backbone_facts(architecture_.backbone).prefix;
}

std::string Network::head_name() const {
  if (!backbone_prefix().empty()) {
    return "classifier";
  }
  return nn::backbone_facts(architecture_.backbone).head;
}

void Network::add_learned_windows(torch::nn::Module& parent) {
  const std::vector<Window>& windows = architecture_.learned_windows;
  if (windows.empty()) {
    return;
  }
  windows_ = parent.register_module(
      "wso_conv", nn::Conv2d(nn::Conv2dOptions{.in = 1, .out = std::ssize(windows), .kernel = 1}));
  const torch::NoGradGuard no_grad;
  for (std::int64_t index = 0; index < std::ssize(windows); ++index) {
    windows_->weight[index].fill_(1 / windows[index].width);
    windows_->bias[index].fill_(0.5 - windows[index].center / windows[index].width);
  }
}

void Network::add_table_branch(std::int64_t features) {
  constexpr std::int64_t kHidden = 1024;
  const auto branch = register_module("antibody_net", std::make_shared<torch::nn::Module>());
  table_in_ = branch->register_module("Ab_fc0", nn::Linear(architecture_.table_inputs, kHidden));
  table_norm_ = branch->register_module("Ab_norm0", nn::GroupNorm(1, kHidden));
  table_out_ = branch->register_module("Ab_fc1", nn::Linear(kHidden, features));
}

at::Tensor Network::learned_windows(const at::Tensor& hounsfield) const {
  // Not run as a convolution, which autocast would round to 16 bits: too few for Hounsfield units.
  return (hounsfield * windows_->weight.reshape({1, -1, 1, 1}) +
          windows_->bias.reshape({1, -1, 1, 1}))
      .sigmoid();
}

at::Tensor Network::feature_map(const at::Tensor& images) {
  if (!windows_) {
    return backbone_->forward(images);
  }
  const at::Tensor normalised =
      at::instance_norm(learned_windows(images).contiguous(), {}, {}, {}, {}, true, 0, 1e-5, false);
  return backbone_->forward(normalised.contiguous(at::MemoryFormat::ChannelsLast));
}

Fields Network::head(const at::Tensor& map, const Fields& inputs, std::span<const Key> keys) {
  at::Tensor features = architecture_.head == "max"
                            ? largest_of_runs(*backbone_, map, architecture_.head_run)
                            : backbone_->pooled(map);
  if (table_in_) {
    const at::Tensor hidden = table_in_->forward(inputs["table"]);
    features = features + table_out_->forward(table_norm_->forward(hidden, nn::Activation::relu));
  }
  const at::Tensor kept = architecture_.dropout > 0
                              ? nn::dropout(features, architecture_.dropout, keys, "head")
                              : features;
  return {{"logits", classifier_->forward(kept)}, {"features", features}};
}

Fields Network::forward(const Batch& batch) {
  return head(feature_map(batch["image"]), batch.fields,
              is_training() ? batch.keys() : std::vector<Key>());
}

}  // namespace fovea::classify
