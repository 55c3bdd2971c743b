#include "fovea/tasks/superres/model/network.h"

#include <ATen/ATen.h>
#include <torch/utils.h>

#include <algorithm>
#include <array>
#include <utility>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/nn/conv.h"
#include "fovea/nn/ops/conv/conv_function.h"
#include "fovea/nn/ops/spatial/pooling.h"
#include "fovea/tasks/superres/model/rdn.h"

namespace fovea::superres {
namespace {

using torch::nn::Module;

/// A 1x1 convolution that starts as the identity. In published files it has drifted from that.
struct MeanShift {
  at::Tensor weight;
  at::Tensor bias;

  MeanShift(Module& root, const std::string& name, const at::Tensor& shift) {
    const auto holder = root.register_module(name, std::make_shared<Module>());
    const std::int64_t channels = shift.size(0);
    weight = holder->register_buffer("weight", at::eye(channels).view({channels, channels, 1, 1}));
    bias = holder->register_buffer("bias", shift.clone());
  }

  at::Tensor operator()(const at::Tensor& x) const {
    // Sixteen-bit floats cannot tell all 256 levels apart.
    const c10::impl::ExcludeDispatchKeyGuard full_precision(c10::autocast_dispatch_keyset);
    const at::Tensor pixels = x.to(at::kFloat).permute({0, 2, 3, 1}).contiguous();
    return at::linear(pixels, weight.flatten(1), bias).permute({0, 3, 1, 2});
  }
};

struct ResidualBlocks {
  std::vector<std::pair<nn::Conv2d, nn::Conv2d>> blocks;
  double residual_scale = 1;

  ResidualBlocks() = default;
  ResidualBlocks(Module& root, const std::string& path, int count, int width, int kernel,
                 double scale)
      : residual_scale(scale) {
    blocks.reserve(count);
    for (int index = 0; index < count; ++index) {
      const std::string body = fmt::format("{}.{}.body", path, index);
      const nn::Conv2d first = add_convolution(root, body + ".0", width, width, kernel);
      blocks.emplace_back(first, add_convolution(root, body + ".2", width, width, kernel));
    }
  }

  at::Tensor operator()(at::Tensor x) const {
    for (const auto& [first, second] : blocks) {
      const auto [inner, shortcut] = nn::forward_forked(*first, x, {.relu = true});
      x = second->forward(inner, {.residual = shortcut, .scale = residual_scale});
    }
    return x;
  }
};

/// One of RCAN's groups: residual blocks whose channels are gated by their means.
class AttentionGroup {
 public:
  AttentionGroup(Module& root, const std::string& path, const Architecture& architecture) {
    const int width = architecture.width;
    const int squeezed = std::max(width / architecture.reduction, 1);
    for (int index = 0; index < architecture.blocks; ++index) {
      const std::string body = fmt::format("{}.body.{}.body", path, index);
      blocks_.push_back({add_convolution(root, body + ".0", width, width),
                         add_convolution(root, body + ".2", width, width),
                         add_convolution(root, body + ".3.conv_du.0", width, squeezed, 1),
                         add_convolution(root, body + ".3.conv_du.2", squeezed, width, 1)});
    }
    last_ =
        add_convolution(root, fmt::format("{}.body.{}", path, architecture.blocks), width, width);
  }

  at::Tensor operator()(const at::Tensor& input) const {
    at::Tensor x = input;
    for (const auto& [first, second, squeeze, excite] : blocks_) {
      const at::Tensor inner = second->forward(first->forward(x, {.relu = true}));
      const at::Tensor means = nn::global_average_pool(inner).unsqueeze(2).unsqueeze(3);
      x = at::addcmul(x, inner, excite->forward(squeeze->forward(means, {.relu = true})).sigmoid());
    }
    return last_->forward(x, {.residual = input});
  }

 private:
  std::vector<std::array<nn::Conv2d, 4>> blocks_;
  nn::Conv2d last_ = nullptr;
};

/// The scale that is left for a branch to enlarge by.
int branch_scale(const Architecture& architecture, int branch) {
  const int scale = architecture.scales.front();
  return architecture.branches_read_body ? scale : scale >> branch;
}

}  // namespace

/// The master or one branch. An MDSR is an EDSR with blocks and an upsampler for each scale, and
/// an RCAN is one with groups in place of blocks.
class Edsr {
 public:
  Edsr(Module& root, const Architecture& architecture, int branch, const at::Tensor& mean)
      : is_master_(branch == 0),
        sub_mean_(root, "sub_mean", -mean),
        add_mean_(root, "add_mean", mean) {
    const int width = architecture.width_of(branch);
    const int blocks = architecture.is_rcan() ? 0 : architecture.blocks_of(branch);
    const bool multi_scale = architecture.is_multi_scale();
    // The order is the authors', by which a PyTorch checkpoint numbers its optimiser's state.
    if (multi_scale) {
      add_parts_of_each_scale(root, architecture);
    }
    head_ = add_convolution(root, "head.0", is_master_ ? architecture.channels : architecture.width,
                            width);
    for (int group = 0; group < architecture.groups; ++group) {
      groups_.emplace_back(root, fmt::format("body.{}", group), architecture);
    }
    body_ = ResidualBlocks(root, "body", blocks, width, 3, architecture.residual_scale);
    body_end_ =
        add_convolution(root, fmt::format("body.{}", blocks + architecture.groups), width, width);
    if (!multi_scale) {
      scale_blocks_.emplace_back();
      upsamplers_.push_back(
          add_upsampler(root, "tail.0", width, width, branch_scale(architecture, branch)));
    }
    last_ = add_convolution(root, multi_scale ? "tail.0" : "tail.1", width, architecture.channels);
  }

  /// `features`, if given, gets the body's output and then each pixel shuffle's.
  at::Tensor forward(const at::Tensor& input, std::size_t scale_position,
                     std::vector<at::Tensor>* features = nullptr) const {
    at::Tensor x = head_->forward(is_master_ ? sub_mean_(input) : input);
    x = scale_blocks_[scale_position](x);
    at::Tensor deep = body_(x);
    for (const AttentionGroup& group : groups_) {
      deep = group(deep);
    }
    x = body_end_->forward(std::exchange(deep, {}), {.residual = x});
    const auto show = [&] {
      if (features != nullptr) {
        features->push_back(x);
      }
    };
    show();
    for (const ShuffleStage& stage : upsamplers_[scale_position]) {
      x = stage(x);
      show();
    }
    x = last_->forward(x);
    return is_master_ ? add_mean_(x) : x.to(at::kFloat);
  }

  void silence() {
    const torch::NoGradGuard no_grad;
    last_->weight.zero_();
    last_->bias.zero_();
  }

 private:
  void add_parts_of_each_scale(Module& root, const Architecture& architecture) {
    for (const int scale : architecture.scales) {
      const std::size_t position = upsamplers_.size();
      scale_blocks_.emplace_back(root, fmt::format("pre_process.{}", position), 2,
                                 architecture.width, 5, 1.0);
      upsamplers_.push_back(add_upsampler(root, fmt::format("upsample.{}", position),
                                          architecture.width, architecture.width, scale));
    }
  }

  bool is_master_;
  MeanShift sub_mean_;
  MeanShift add_mean_;
  nn::Conv2d head_ = nullptr;
  std::vector<ResidualBlocks> scale_blocks_;
  ResidualBlocks body_;
  std::vector<AttentionGroup> groups_;
  nn::Conv2d body_end_ = nullptr;
  std::vector<std::vector<ShuffleStage>> upsamplers_;
  nn::Conv2d last_ = nullptr;
};

std::vector<double> div2k_mean() { return {0.4488, 0.4371, 0.4040}; }

Network::Network(const Architecture& architecture, double range, const std::vector<double>& mean)
    : architecture_(architecture), range_(range) {
  check_architecture(architecture);
  if (architecture.is_rdn()) {
    rdn_ = std::make_shared<Rdn>(*this, architecture);
    return;
  }
  const at::Tensor shift = (at::tensor(mean, at::kDouble) * range).to(at::kFloat);
  for (int branch = 0; branch <= architecture.branches; ++branch) {
    Module& root = architecture.branches == 0
                       ? *this
                       : *register_module(branch_prefix(branch), std::make_shared<Module>());
    branches_.push_back(std::make_shared<Edsr>(root, architecture, branch, shift));
  }
}

std::vector<at::Tensor> Network::forward(const at::Tensor& low, int scale) const {
  const std::vector<int>& scales = architecture_.scales;
  const auto found = std::ranges::find(scales, scale);
  if (found == scales.end()) {
    throw InputError("the network has no scale x{}, only {}", scale, scales_text(scales));
  }
  if (rdn_) {
    return {rdn_->forward(low)};
  }
  std::vector<at::Tensor> features;
  std::vector<at::Tensor> outputs = {branches_.front()->forward(
      low, found - scales.begin(), branches_.size() > 1 ? &features : nullptr)};
  for (std::size_t branch = 1; branch < branches_.size(); ++branch) {
    const at::Tensor& input = features.at(architecture_.branches_read_body ? 0 : branch);
    outputs.push_back(branches_[branch]->forward(input, 0));
  }
  return outputs;
}

void Network::freeze_earlier_branches() {
  for (int branch = 0; branch < architecture_.branches; ++branch) {
    for (const at::Tensor& parameter : named_children()[branch_prefix(branch)]->parameters()) {
      parameter.requires_grad_(false);
    }
  }
}

void Network::silence_branch(int branch) { branches_.at(branch)->silence(); }

at::Tensor sum_of_branches(const std::vector<at::Tensor>& outputs, std::size_t count) {
  at::Tensor sum = outputs.front();
  for (std::size_t branch = 1; branch < count; ++branch) {
    sum = sum + outputs[branch];
  }
  return sum;
}

}  // namespace fovea::superres
