// ConvNeXt (Liu et al., 2022), with timm's names and initial weights. It has no stochastic depth.
#include <ATen/ATen.h>

#include <algorithm>
#include <vector>

#include "fovea/base/error.h"
#include "fovea/nn/backbones/parts.h"
#include "fovea/nn/layers/container.h"
#include "fovea/nn/layers/mlp.h"

namespace fovea::nn {
namespace {

LayerNorm convnext_norm(std::int64_t width) { return LayerNorm(width, 1e-6); }

template <typename Layer>
Layer with_convnext_start(Layer layer) {
  return with_normal_start(std::move(layer), 0.02);
}

Conv2d convnext_conv(const Conv2dOptions& options) { return with_convnext_start(Conv2d(options)); }

class ConvNextBlockImpl : public torch::nn::Module {
 public:
  explicit ConvNextBlockImpl(std::int64_t width)
      : conv_(register_module(
            "conv_dw",
            convnext_conv(
                {.in = width, .out = width, .kernel = 7, .padding = 3, .groups = width}))) {
    mlp_.gamma = register_parameter("gamma", torch::full({width}, 1e-6));
    mlp_.norm = register_module("norm", convnext_norm(width));
    Container layers = register_module("mlp", Container());
    mlp_.fc1 = layers->register_module("fc1", with_convnext_start(Linear(width, 4 * width)));
    mlp_.fc2 = layers->register_module("fc2", with_convnext_start(Linear(4 * width, width)));
  }

  at::Tensor forward(const at::Tensor& map) const {
    return mlp_.forward(conv_->forward(map).permute({0, 2, 3, 1}), map.permute({0, 2, 3, 1}))
        .permute({0, 3, 1, 2});
  }

 private:
  Conv2d conv_;
  ResidualMlp mlp_;
};
TORCH_MODULE(ConvNextBlock);

/// Halves the map first where the width changes.
class ConvNextStageImpl : public torch::nn::Module {
 public:
  ConvNextStageImpl(std::int64_t in, std::int64_t width, int depth) {
    if (in != width) {
      Container downsample = register_module("downsample", Container());
      norm_ = downsample->add(0, convnext_norm(in));
      conv_ = downsample->add(1, convnext_conv({.in = in, .out = width, .kernel = 2, .stride = 2}));
    }
    Container blocks = register_module("blocks", Container());
    for (int index = 0; index < depth; ++index) {
      blocks_.push_back(blocks->add(index, ConvNextBlock(width)));
    }
  }

  at::Tensor forward(const at::Tensor& input) const {
    at::Tensor map = conv_ ? conv_->forward(norm_->forward_map(input)) : input;
    for (const ConvNextBlock& block : blocks_) {
      map = block->forward(map);
    }
    return map;
  }

 private:
  LayerNorm norm_ = nullptr;
  Conv2d conv_ = nullptr;
  std::vector<ConvNextBlock> blocks_;
};
TORCH_MODULE(ConvNextStage);

/// No map has passed an activation.
class ConvNextBackbone : public Backbone {
 public:
  ConvNextBackbone(const std::vector<std::int64_t>& widths, const StageDepths& depths,
                   const BackboneOptions& options)
      : Backbone(halving_stages(widths, options)) {
    std::int64_t in = widths.front();
    Container stem = register_module("stem", Container());
    stem_conv_ = stem->add(0, convnext_conv({.in = options.input_channels,
                                             .out = in,
                                             .kernel = options.small_stem ? 3 : 4,
                                             .stride = stages().front().stride,
                                             .padding = options.small_stem ? 1 : 0}));
    stem_norm_ = stem->add(1, convnext_norm(in));
    Container holder = register_module("stages", Container());
    for (std::int64_t stage = 0; stage < std::ssize(widths); in = widths[stage++]) {
      layers_.push_back(holder->add(stage, ConvNextStage(in, widths[stage], depths[stage])));
    }
    head_norm_ = register_module("head", Container())->register_module("norm", convnext_norm(in));
  }

  std::vector<at::Tensor> forward_stages(const at::Tensor& images) override {
    // Nothing pads the map before it is halved, so a smaller image would leave no pixel.
    if (const std::int64_t least = stages().back().stride;
        std::min(images.size(2), images.size(3)) < least) {
      throw InputError("ConvNeXt: found images of {} x {} pixels, expected at least {} a side",
                       images.size(3), images.size(2), least);
    }
    std::vector<at::Tensor> maps;
    at::Tensor map = stem_norm_->forward_map(stem_conv_->forward(images));
    for (const ConvNextStage& stage : layers_) {
      map = maps.emplace_back(stage->forward(map));
    }
    return maps;
  }

  at::Tensor after_pooling(const at::Tensor& vectors) override {
    return head_norm_->forward(vectors);
  }

 private:
  Conv2d stem_conv_ = nullptr;
  LayerNorm stem_norm_ = nullptr;
  std::vector<ConvNextStage> layers_;
  LayerNorm head_norm_ = nullptr;
};

}  // namespace

std::vector<BackboneFacts> convnext_rows() {
  const std::vector<std::int64_t> widths = {96, 192, 384, 768};
  return {{.name = "convnext_tiny",
           .first_layer = "stem.0",
           .head = "head.fc",
           .stages = halving_stages(widths),
           .repository = "timm/convnext_tiny.fb_in1k",
           .licence = "Apache-2.0",
           .make = [widths](const BackboneOptions& options) {
             return std::make_shared<ConvNextBackbone>(widths, StageDepths{3, 3, 9, 3}, options);
           }}};
}

}  // namespace fovea::nn
