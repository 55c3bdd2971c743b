// DenseNet (Huang et al., 2017), with the names that torchvision has under `features.`.
#include <ATen/ATen.h>
#include <fmt/format.h>

#include <vector>

#include "fovea/nn/backbones/parts.h"
#include "fovea/nn/layers/container.h"
#include "fovea/nn/norm_chain.h"

namespace fovea::nn {
namespace {

/// Appends `growth` channels to its input.
class DenseLayerImpl : public torch::nn::Module {
 public:
  DenseLayerImpl(std::int64_t in, std::int64_t growth)
      : norm1_(register_module("norm1", BatchNorm(in))),
        conv1_(register_module("conv1", backbone_conv(in, 4 * growth, 1))),
        norm2_(register_module("norm2", BatchNorm(4 * growth))),
        conv2_(register_module("conv2", backbone_conv(4 * growth, growth, 3))) {}

  at::Tensor forward(const at::Tensor& input) {
    const at::Tensor narrow =
        norm_chain(input, {{nullptr, norm1_, Activation::relu}, {conv1_, norm2_, Activation::relu}})
            .back();
    return at::cat({input, conv2_->forward(narrow)}, 1);
  }

 private:
  BatchNorm norm1_;
  Conv2d conv1_;
  BatchNorm norm2_;
  Conv2d conv2_;
};
TORCH_MODULE(DenseLayer);

/// Halves the channels, the height and the width.
class DenseTransitionImpl : public torch::nn::Module {
 public:
  explicit DenseTransitionImpl(std::int64_t in)
      : norm_(register_module("norm", BatchNorm(in))),
        conv_(register_module("conv", backbone_conv(in, in / 2, 1))) {}

  at::Tensor forward(const at::Tensor& input) {
    // The paper pools last. The two commute, and this order has a quarter of the products.
    return conv_->forward(average_pool(norm_->forward(input, Activation::relu), 2));
  }

 private:
  BatchNorm norm_;
  Conv2d conv_;
};
TORCH_MODULE(DenseTransition);

std::vector<std::int64_t> densenet_widths(std::int64_t growth, const StageDepths& depths) {
  std::vector<std::int64_t> widths;
  widths.reserve(depths.size());
  for (const int depth : depths) {
    widths.push_back((widths.empty() ? 2 * growth : widths.back() / 2) + (depth * growth));
  }
  return widths;
}

/// The stem is twice as wide as `growth`. Only the last map has passed a ReLU.
class DenseNetBackbone : public Backbone {
 public:
  DenseNetBackbone(std::int64_t growth, const StageDepths& depths, const BackboneOptions& options)
      : Backbone(halving_stages(densenet_widths(growth, depths), options)),
        stem_(*this, "conv0", "norm0", 2 * growth, PoolWindow{}, options),
        blocks_(depths.size()) {
    std::int64_t width = 2 * growth;
    for (std::size_t stage = 0; stage < depths.size(); ++stage) {
      if (stage > 0) {
        transitions_.emplace_back(
            register_module(fmt::format("transition{}", stage), DenseTransition(width)));
        width /= 2;
      }
      Container block = register_module(fmt::format("denseblock{}", stage + 1), Container());
      for (int i = 1; i <= depths[stage]; ++i, width += growth) {
        blocks_[stage].emplace_back(
            block->register_module(fmt::format("denselayer{}", i), DenseLayer(width, growth)));
      }
    }
    last_norm_ = register_module("norm5", BatchNorm(width));
    // Unlike its ResNet, torchvision's DenseNet starts by fan-in.
    for (const at::Tensor& weight : parameters()) {
      if (weight.dim() == 4) {
        fill_kaiming_normal(weight, weight.numel() / weight.size(0));
      }
    }
  }

  std::vector<at::Tensor> forward_stages(const at::Tensor& images) override {
    std::vector<at::Tensor> maps;
    at::Tensor map = stem_.forward(images);
    for (std::size_t stage = 0; stage < blocks_.size(); ++stage) {
      if (stage > 0) {
        map = transitions_[stage - 1]->forward(map);
      }
      for (DenseLayer& layer : blocks_[stage]) {
        map = layer->forward(map);
      }
      maps.push_back(map);
    }
    maps.back() = last_norm_->forward(map, Activation::relu);
    return maps;
  }

 private:
  Stem stem_;
  std::vector<std::vector<DenseLayer>> blocks_;
  std::vector<DenseTransition> transitions_;
  BatchNorm last_norm_ = nullptr;
};

BackboneFacts densenet_row(const char* name, std::int64_t growth, const StageDepths& depths,
                           const char* repository, const char* licence) {
  return {.name = name,
          .prefix = "features.",
          .first_layer = "conv0",
          .head = "classifier",
          .stages = halving_stages(densenet_widths(growth, depths)),
          .repository = repository,
          .licence = licence,
          .make = [growth, depths](const BackboneOptions& options) {
            return std::make_shared<DenseNetBackbone>(growth, depths, options);
          }};
}

}  // namespace

std::vector<BackboneFacts> densenet_rows() {
  return {
      densenet_row("densenet121", 32, {6, 12, 24, 16}, "timm/densenet121.tv_in1k", "Apache-2.0"),
      densenet_row("densenet161", 48, {6, 12, 36, 24}, "timm/densenet161.tv_in1k", "Apache-2.0"),
      densenet_row("densenet169", 32, {6, 12, 32, 32}, "timm/densenet169.tv_in1k", "Apache-2.0"),
  };
}

}  // namespace fovea::nn
