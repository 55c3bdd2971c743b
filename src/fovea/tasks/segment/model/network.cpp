#include "fovea/tasks/segment/model/network.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>
#include <torch/utils.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "fovea/base/error.h"
#include "fovea/nn/initial_weights.h"
#include "fovea/nn/layers/container.h"
#include "fovea/nn/layers/group_norm.h"

namespace fovea::segment {
namespace {

constexpr std::size_t kSupervisedStages = 3;

/// He's normal distribution for the leaky ReLU, and no bias to start with.
template <typename Layer>
Layer he_initialised(const nn::ConvNdOptions& options) {
  Layer layer(options);
  const at::NoGradGuard no_gradients;
  const double slope = kernels::kLeakySlope;
  const auto fan_in = static_cast<double>(layer->weight[0].numel());
  const double deviation = std::sqrt(2 / (1 + slope * slope) / fan_in);
  const at::Tensor drawn = at::empty(layer->weight.sizes());
  nn::fill_normal(drawn, deviation);
  layer->weight.copy_(drawn);
  layer->bias.zero_();
  return layer;
}

}  // namespace

/// Several times: convolution, affine instance norm, leaky ReLU.
class ConvStack : public torch::nn::Module {
 public:
  ConvStack(nn::ConvNdOptions options, std::int64_t count) {
    nn::Container convs = register_module("convs", nn::Container());
    for (std::int64_t index = 0; index < count; ++index) {
      nn::Container block = convs->add(index, nn::Container());
      convs_.emplace_back(block->register_module("conv", he_initialised<nn::ConvNd>(options)));
      norms_.emplace_back(block->register_module("norm", nn::GroupNorm(options.out, options.out)));
      options.in = options.out;
      std::ranges::fill(options.stride, 1);
    }
  }

  at::Tensor forward(at::Tensor x, at::Tensor skip = {}) const {
    for (std::size_t index = 0; index < convs_.size(); ++index) {
      // In two steps, so that prediction frees each map as soon as it has been read.
      x = convs_[index]->forward_without_bias(x, std::exchange(skip, {}));
      x = norms_[index]->forward(x, nn::Activation::leaky_relu);
    }
    return x;
  }

 private:
  std::vector<nn::ConvNd> convs_;
  std::vector<nn::GroupNorm> norms_;
};

Network::Network(const NetworkPlan& plan) {
  if (plan.stages.size() < 2) {
    throw InputError("a U-Net needs at least 2 stages, and its plan has {}", plan.stages.size());
  }
  const nn::PerAxis ones(plan.stages.front().kernel.size(), 1);
  const auto make_stack = [&](const nn::ConvNdOptions& first) {
    return std::make_shared<ConvStack>(first, plan.convolutions_per_stage);
  };

  nn::Container descent =
      register_module("encoder", nn::Container())->register_module("stages", nn::Container());
  side_multiples_ = plan.side_multiples();
  std::int64_t width = plan.input_channels;
  for (const Stage& stage : plan.stages) {
    nn::Container place = descent->add(std::ssize(encoder_), nn::Container());
    encoder_.push_back(place->add(0, make_stack({width, stage.width, stage.kernel, stage.stride})));
    width = stage.width;
  }

  nn::Container decoder = register_module("decoder", nn::Container());
  nn::Container stacks = decoder->register_module("stages", nn::Container());
  nn::Container ups = decoder->register_module("transpconvs", nn::Container());
  nn::Container heads = decoder->register_module("seg_layers", nn::Container());
  for (std::size_t level = plan.stages.size() - 1; level > 0; --level) {
    const Stage& below = plan.stages[level];
    const Stage& stage = plan.stages[level - 1];
    const std::int64_t number = std::ssize(decoder_);
    Ascent ascent{
        .up = ups->add(number, he_initialised<nn::ConvTranspose>(
                                   {below.width, stage.width, below.stride, below.stride})),
        .stack =
            stacks->add(number, make_stack({2 * stage.width, stage.width, stage.kernel, ones}))};
    if (level <= (plan.deep_supervision ? kSupervisedStages : 1)) {
      ascent.head =
          heads->add(number, he_initialised<nn::ConvNd>({stage.width, plan.outputs, ones, ones}));
    }
    decoder_.push_back(std::move(ascent));
  }
}

std::vector<at::Tensor> Network::forward(const at::Tensor& images) const {
  std::vector<at::Tensor> logits;
  const at::Tensor finest = decode(images, is_training() ? &logits : nullptr);
  logits.insert(logits.begin(), head()->forward(finest));
  return logits;
}

at::Tensor Network::decode(const at::Tensor& images, std::vector<at::Tensor>* coarser) const {
  const at::IntArrayRef sides = images.sizes().slice(std::min<std::int64_t>(2, images.dim()));
  const auto is_multiple = [](std::int64_t side, std::int64_t unit) { return side % unit == 0; };
  if (!std::ranges::equal(sides, side_multiples_, is_multiple)) {
    throw InputError("this U-Net takes patches whose sides are multiples of {}, and not {}",
                     fmt::join(side_multiples_, " x "), fmt::join(sides, " x "));
  }
  std::vector<at::Tensor> skips;
  for (const std::shared_ptr<ConvStack>& stack : encoder_) {
    skips.push_back(stack->forward(skips.empty() ? images : skips.back()));
  }
  const auto take_skip = [&] {
    at::Tensor skip = std::move(skips.back());
    skips.pop_back();
    return skip;
  };

  at::Tensor x = take_skip();
  for (const Ascent& ascent : decoder_) {
    x = ascent.up->forward(x);
    x = ascent.stack->forward(std::move(x), take_skip());
    if (coarser != nullptr && !ascent.head.is_empty() && !skips.empty()) {
      coarser->insert(coarser->begin(), ascent.head->forward(x));
    }
  }
  return x;
}

}  // namespace fovea::segment
