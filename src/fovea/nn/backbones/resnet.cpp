// ResNet (He et al., 2016) with torchvision's names, and its squeeze-and-excitation variants
// (Hu et al., 2018) with the names of Cadene's pretrained models.
#include <ATen/ATen.h>
#include <fmt/format.h>

#include <vector>

#include "fovea/nn/backbones/parts.h"
#include "fovea/nn/layers/container.h"
#include "fovea/nn/layers/squeeze_excite.h"
#include "fovea/nn/norm_chain.h"
#include "fovea/nn/ops/conv/conv_function.h"

namespace fovea::nn {
namespace {

constexpr std::int64_t kResNetStemWidth = 64;

enum class ResNetBlockKind : std::uint8_t { basic, bottleneck, se_bottleneck, se_grouped };

bool is_gated(ResNetBlockKind kind) {
  return kind == ResNetBlockKind::se_bottleneck || kind == ResNetBlockKind::se_grouped;
}

/// The convolutions of a block's branch, in order. `base` is 64, 128, 256 or 512.
std::vector<Conv2d> branch_convs(ResNetBlockKind kind, std::int64_t in, std::int64_t base,
                                 std::int64_t stride) {
  if (kind == ResNetBlockKind::basic) {
    return {backbone_conv(in, base, 3, stride), backbone_conv(base, base, 3)};
  }
  const bool grouped = kind == ResNetBlockKind::se_grouped;
  const bool strides_first = kind == ResNetBlockKind::se_bottleneck;
  const std::int64_t inner = grouped ? 2 * base : base;
  return {backbone_conv(in, inner, 1, strides_first ? stride : 1),
          backbone_conv(inner, inner, 3, strides_first ? 1 : stride, grouped ? 32 : 1),
          backbone_conv(inner, 4 * base, 1)};
}

class ResNetBlockImpl : public torch::nn::Module {
 public:
  ResNetBlockImpl(ResNetBlockKind kind, std::int64_t in, std::int64_t base, std::int64_t stride)
      : convs_(branch_convs(kind, in, base, stride)) {
    for (const Conv2d& conv : convs_) {
      const std::size_t number = norms_.size() + 1;
      register_module(fmt::format("conv{}", number), conv);
      norms_.emplace_back(
          register_module(fmt::format("bn{}", number), BatchNorm(conv->options.out)));
    }
    if (is_gated(kind)) {
      gate_ = register_module("se_module",
                              SqueezeExcite(width(), width() / 16, Activation::relu, "fc1", "fc2"));
    }
    if (stride != 1 || in != width()) {
      Container downsample = register_module("downsample", Container());
      shortcut_conv_ = downsample->add(0, backbone_conv(in, width(), 1, stride));
      shortcut_norm_ = downsample->add(1, BatchNorm(width()));
    }
  }

  std::int64_t width() const { return convs_.back()->options.out; }

  /// A map on its way through a stage.
  struct Flow {
    at::Tensor map;
    /// The result of the next block's first layer, if the block before has computed it.
    at::Tensor begun;
  };

  /// A 1x1 layer at the start of the `next` block is fused with this one's end. That may be null.
  Flow forward(const Flow& input, const ResNetBlockImpl* next) {
    std::vector<ChainLayer> layers;
    for (std::size_t i = input.begun.defined() ? 1 : 0; i < convs_.size(); ++i) {
      layers.push_back(layer(i));
    }
    at::Tensor start = input.begun.defined() ? input.begun : input.map;
    at::Tensor shortcut = input.map;
    if (!is_bottleneck() && at::GradMode::is_enabled()) {
      const ForkedConv forked = forward_forked(*convs_.front(), input.map);
      layers.front().conv = nullptr;
      start = forked.y;
      shortcut = forked.x;
    }
    if (shortcut_conv_) {
      shortcut = conv_norm(shortcut_conv_, shortcut_norm_, shortcut);
    }
    if (gate_) {
      layers.back().activation = Activation::none;
      return {gate_->forward(norm_chain(start, layers).back(), shortcut)};
    }
    layers.back().residual = shortcut;
    if (next == nullptr || !is_bottleneck()) {
      return {norm_chain(start, layers).back()};
    }
    layers.push_back(next->layer(0));
    const std::vector<at::Tensor> results = norm_chain(start, layers);
    return {results.front(), results.back()};
  }

 private:
  bool is_bottleneck() const { return convs_.size() == 3; }
  ChainLayer layer(std::size_t i) const { return {convs_[i], norms_[i], Activation::relu}; }

  std::vector<Conv2d> convs_;
  std::vector<BatchNorm> norms_;
  SqueezeExcite gate_ = nullptr;
  Conv2d shortcut_conv_ = nullptr;
  BatchNorm shortcut_norm_ = nullptr;
};
TORCH_MODULE(ResNetBlock);

Stem resnet_stem(torch::nn::Module& backbone, ResNetBlockKind kind,
                 const BackboneOptions& options) {
  if (!is_gated(kind)) {
    return {backbone, "conv1", "bn1", kResNetStemWidth, PoolWindow{}, options};
  }
  const PoolWindow unpadded{.padding = 0, .ceil_mode = true};
  return {*backbone.register_module("layer0", Container()),
          "conv1",
          "bn1",
          kResNetStemWidth,
          unpadded,
          options};
}

std::vector<std::int64_t> resnet_widths(ResNetBlockKind kind, const StageDepths& depths) {
  std::vector<std::int64_t> widths(depths.size());
  for (std::size_t stage = 0; stage < depths.size(); ++stage) {
    widths[stage] = (kind == ResNetBlockKind::basic ? 1 : 4) * (kResNetStemWidth << stage);
  }
  return widths;
}

class ResNetBackbone : public Backbone {
 public:
  ResNetBackbone(ResNetBlockKind kind, const StageDepths& depths, const BackboneOptions& options)
      : Backbone(halving_stages(resnet_widths(kind, depths), options)),
        stem_(resnet_stem(*this, kind, options)),
        blocks_(depths.size()) {
    std::int64_t width = kResNetStemWidth;
    for (std::size_t stage = 0; stage < depths.size(); ++stage) {
      Container layer = register_module(fmt::format("layer{}", stage + 1), Container());
      for (int i = 0; i < depths[stage]; ++i) {
        const std::int64_t stride = stage > 0 && i == 0 ? 2 : 1;
        blocks_[stage].push_back(
            layer->add(i, ResNetBlock(kind, width, kResNetStemWidth << stage, stride)));
        width = blocks_[stage].back()->width();
      }
    }
  }

  std::vector<at::Tensor> forward_stages(const at::Tensor& images) override {
    std::vector<at::Tensor> maps;
    at::Tensor map = stem_.forward(images);
    for (std::vector<ResNetBlock>& stage : blocks_) {
      // Nothing is fused across a stage's end, so that its map has a whole gradient of its own.
      ResNetBlockImpl::Flow flow = {map};
      for (std::size_t i = 0; i < stage.size(); ++i) {
        flow = stage[i]->forward(flow, i + 1 < stage.size() ? stage[i + 1].get() : nullptr);
      }
      map = flow.map;
      maps.push_back(map);
    }
    return maps;
  }

 private:
  Stem stem_;
  std::vector<std::vector<ResNetBlock>> blocks_;
};

BackboneFacts resnet_row(const char* name, ResNetBlockKind kind, const StageDepths& depths,
                         const char* repository, const char* licence) {
  return {.name = name,
          .first_layer = is_gated(kind) ? "layer0.conv1" : "conv1",
          .head = is_gated(kind) ? "last_linear" : "fc",
          .stages = halving_stages(resnet_widths(kind, depths)),
          .repository = repository,
          .licence = licence,
          .make = [kind, depths](const BackboneOptions& options) {
            return std::make_shared<ResNetBackbone>(kind, depths, options);
          }};
}

}  // namespace

std::vector<BackboneFacts> resnet_rows() {
  using enum ResNetBlockKind;
  return {
      resnet_row("resnet18", basic, {2, 2, 2, 2}, "timm/resnet18.a1_in1k", "Apache-2.0"),
      resnet_row("resnet34", basic, {3, 4, 6, 3}, "timm/resnet34.a1_in1k", "Apache-2.0"),
      resnet_row("resnet50", bottleneck, {3, 4, 6, 3}, "timm/resnet50.a1_in1k", "Apache-2.0"),
      resnet_row("resnet101", bottleneck, {3, 4, 23, 3}, "timm/resnet101.a1_in1k", "Apache-2.0"),
      resnet_row("resnet152", bottleneck, {3, 8, 36, 3}, "timm/resnet152.a1_in1k", "Apache-2.0"),
      resnet_row("seresnet101", se_bottleneck, {3, 4, 23, 3}, "timm/legacy_seresnet101.in1k",
                 "Apache-2.0"),
      resnet_row("seresnext101_32x4d", se_grouped, {3, 4, 23, 3},
                 "timm/legacy_seresnext101_32x4d.in1k", "Apache-2.0"),
  };
}

}  // namespace fovea::nn
