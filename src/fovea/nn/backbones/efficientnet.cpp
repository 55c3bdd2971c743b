// EfficientNet (Tan and Le, 2019) with timm's names, and without stochastic depth.
#include <ATen/ATen.h>

#include <array>
#include <vector>

#include "fovea/nn/backbones/parts.h"
#include "fovea/nn/layers/container.h"
#include "fovea/nn/ops/conv/inverted_residual.h"

namespace fovea::nn {
namespace {

constexpr std::int64_t kEfficientNetStemWidth = 32;
constexpr std::int64_t kEfficientNetWidth = 1280;

/// Blocks of one width. Only the first has the stride.
struct EfficientNetGroup {
  int blocks;
  std::int64_t expansion;
  std::int64_t kernel;
  std::int64_t stride;
  std::int64_t width;
  bool ends_stage;
};

constexpr std::array<EfficientNetGroup, 7> kEfficientNetB0 = {{{1, 1, 3, 1, 16, false},
                                                               {2, 6, 3, 2, 24, true},
                                                               {2, 6, 5, 2, 40, true},
                                                               {3, 6, 3, 2, 80, false},
                                                               {3, 6, 5, 1, 112, true},
                                                               {4, 6, 5, 2, 192, false},
                                                               {1, 6, 3, 1, 320, false}}};

std::vector<BackboneStage> efficientnet_stages(const BackboneOptions& options = {}) {
  std::vector<std::int64_t> widths;
  for (const EfficientNetGroup& group : kEfficientNetB0) {
    if (group.ends_stage) {
      widths.push_back(group.width);
    }
  }
  widths.push_back(kEfficientNetWidth);
  return halving_stages(widths, options);
}

/// timm counts the fan-out within a group.
Conv2d efficientnet_depthwise(std::int64_t width, std::int64_t kernel, std::int64_t stride) {
  Conv2d conv = backbone_conv(width, width, kernel, stride, width);
  fill_kaiming_normal(conv->weight, kernel * kernel);
  return conv;
}

SqueezeExcite efficientnet_gate(std::int64_t width, std::int64_t hidden) {
  SqueezeExcite gate(width, hidden, Activation::silu, "conv_reduce", "conv_expand");
  for (const Conv2d& conv : {gate->squeeze, gate->excite}) {
    fill_kaiming_normal(conv->weight, conv->options.out);
    conv->bias.detach().zero_();
  }
  return gate;
}

/// A block that does not expand reads the stem's convolution, and applies `stem_norm` to it.
InvertedResidual efficientnet_block(torch::nn::Module& owner, const EfficientNetGroup& group,
                                    std::int64_t in, std::int64_t stride,
                                    const BatchNorm& stem_norm) {
  const std::int64_t wide = in * group.expansion;
  const bool expands = group.expansion > 1;
  InvertedResidual block{.first_norm = stem_norm, .adds_input = stride == 1 && in == group.width};
  if (expands) {
    block.expand = owner.register_module("conv_pw", backbone_conv(in, wide, 1));
    block.first_norm = owner.register_module("bn1", BatchNorm(wide));
  }
  block.depthwise =
      owner.register_module("conv_dw", efficientnet_depthwise(wide, group.kernel, stride));
  block.second_norm = owner.register_module(expands ? "bn2" : "bn1", BatchNorm(wide));
  block.gate = owner.register_module("se", efficientnet_gate(wide, in / 4));
  block.project =
      owner.register_module(expands ? "conv_pwl" : "conv_pw", backbone_conv(wide, group.width, 1));
  block.last_norm = owner.register_module(expands ? "bn3" : "bn2", BatchNorm(group.width));
  return block;
}

class EfficientNetBackbone : public Backbone {
 public:
  explicit EfficientNetBackbone(const BackboneOptions& options)
      : Backbone(efficientnet_stages(options)) {
    stem_ =
        register_module("conv_stem", backbone_conv(options.input_channels, kEfficientNetStemWidth,
                                                   3, options.small_stem ? 1 : 2));
    const BatchNorm stem_norm = register_module("bn1", BatchNorm(kEfficientNetStemWidth));
    Container groups = register_module("blocks", Container());
    std::int64_t width = kEfficientNetStemWidth;
    for (std::int64_t number = 0; number < std::ssize(kEfficientNetB0); ++number) {
      const EfficientNetGroup& group = kEfficientNetB0[number];
      // The second group's stride stands where other backbones have their stem's pooling.
      const std::int64_t stride = options.small_stem && number == 1 ? 1 : group.stride;
      Container blocks = groups->add(number, Container());
      for (int i = 0; i < group.blocks; ++i) {
        blocks_[number].push_back(efficientnet_block(*blocks->add(i, Container()), group, width,
                                                     i == 0 ? stride : 1, stem_norm));
        width = group.width;
      }
    }
    last_conv_ = register_module("conv_head", backbone_conv(width, kEfficientNetWidth, 1));
    last_norm_ = register_module("bn2", BatchNorm(kEfficientNetWidth));
  }

  std::vector<at::Tensor> forward_stages(const at::Tensor& images) override {
    std::vector<at::Tensor> maps;
    at::Tensor map = stem_->forward(images);
    for (std::size_t number = 0; number < blocks_.size(); ++number) {
      for (InvertedResidual& block : blocks_[number]) {
        map = inverted_residual(block, map);
      }
      if (kEfficientNetB0[number].ends_stage) {
        maps.push_back(map);
      }
    }
    maps.push_back(conv_norm(last_conv_, last_norm_, map, Activation::silu));
    return maps;
  }

 private:
  Conv2d stem_ = nullptr;
  std::array<std::vector<InvertedResidual>, kEfficientNetB0.size()> blocks_;
  Conv2d last_conv_ = nullptr;
  BatchNorm last_norm_ = nullptr;
};

}  // namespace

std::vector<BackboneFacts> efficientnet_rows() {
  return {{.name = "efficientnet_b0",
           .first_layer = "conv_stem",
           .small_stem_shows = false,
           .head = "classifier",
           .stages = efficientnet_stages(),
           .repository = "timm/efficientnet_b0.ra_in1k",
           .licence = "Apache-2.0",
           .make = [](const BackboneOptions& options) {
             return std::make_shared<EfficientNetBackbone>(options);
           }}};
}

}  // namespace fovea::nn
