#include "fovea/tasks/detect/model/network.h"

#include <ATen/ATen.h>

#include "fovea/nn/layers/container.h"
#include "fovea/nn/ops/kernel_choice.h"
#include "fovea/nn/ops/spatial/resize.h"
#include "fovea/tasks/detect/model/targets.h"

namespace fovea::detect {
namespace {

// A score of 0.1 everywhere, so that the empty cells do not swamp the first steps.
constexpr double kStartingHeatLogit = -2.19;
// One cell alone costs nine taps, each four times as dear as in a Winograd convolution.
constexpr std::int64_t kCellsWorthOneWindow = 36;

nn::Conv2d same_size_conv(std::int64_t in, std::int64_t out, std::int64_t kernel) {
  return nn::Conv2d(
      nn::Conv2dOptions{.in = in, .out = out, .kernel = kernel, .padding = kernel / 2});
}

/// [N, C, H, W] as [N * H * W, C]. It copies nothing when channels are last in memory.
at::Tensor cell_rows(const at::Tensor& maps) { return maps.permute({0, 2, 3, 1}).flatten(0, 2); }

/// A convolution as a product with windows that are flattened by row, column and channel.
at::Tensor apply_to_windows(const nn::Conv2d& conv, const at::Tensor& windows) {
  return at::linear(windows, conv->weight.permute({0, 2, 3, 1}).flatten(1), conv->bias);
}

/// The 3x3 cells around each of `cells` [...], as [..., 9].
struct Neighbours {
  at::Tensor cells;
  /// False beyond the map's edge, where `cells` holds a stand-in.
  at::Tensor inside;
};

Neighbours neighbours_of(const at::Tensor& cells, std::int64_t height, std::int64_t width) {
  const at::Tensor taps = at::arange(9, cells.options());
  const at::Tensor down = taps.floor_divide(3) - 1;
  const at::Tensor across = taps.remainder(3) - 1;
  const at::Tensor middle = cells.unsqueeze(-1);
  const at::Tensor row = middle.floor_divide(width).remainder(height) + down;
  const at::Tensor column = middle.remainder(width) + across;
  const at::Tensor inside = (row >= 0) & (row < height) & (column >= 0) & (column < width);
  return {at::where(inside, middle + down * width + across, middle), inside};
}

}  // namespace

MergeBlockImpl::MergeBlockImpl(std::int64_t deep_width, std::int64_t skip_width)
    : up_(same_size_conv(deep_width, skip_width, 3)),
      up_norm_(skip_width),
      mix_(same_size_conv(2 * skip_width, skip_width, 1)),
      mix_norm_(skip_width) {
  const auto up = register_module("up", nn::Container());
  up->add(0, up_);
  up->add(1, up_norm_);
  const auto mix = register_module("cat_conv", nn::Container());
  mix->add(0, mix_);
  mix->add(1, mix_norm_);
}

at::Tensor MergeBlockImpl::forward(const at::Tensor& deep, const at::Tensor& skip) {
  const at::Tensor raised = nn::conv_norm(
      up_, up_norm_, nn::resize_bilinear(deep, skip.size(2), skip.size(3)), nn::Activation::relu);
  return nn::conv_norm(mix_, mix_norm_, at::cat({skip, raised}, 1), nn::Activation::relu);
}

HeadImpl::HeadImpl(std::int64_t width, std::int64_t outputs, std::int64_t last_kernel, bool norm)
    : first_(same_size_conv(width, width, 3)), last_(same_size_conv(width, outputs, last_kernel)) {
  register_module("0", first_);
  if (norm) {
    norm_ = register_module("1", nn::BatchNorm(width));
  }
  register_module(norm ? "3" : "2", last_);
}

at::Tensor HeadImpl::forward(const at::Tensor& features) {
  return last_->forward(norm_ ? nn::conv_norm(first_, norm_, features, nn::Activation::relu)
                              : first_->forward(features, {.relu = true}));
}

at::Tensor HeadImpl::forward_windows(const at::Tensor& windows, const at::Tensor& inside) const {
  return apply_to_windows(last_, (apply_to_windows(first_, windows).relu() * inside).flatten(1));
}

Network::Network(const Architecture& architecture, std::int64_t classes)
    : head_norm_(architecture.head_norm),
      is_upright_(architecture.is_upright),
      backbone_(register_module("base_network", nn::make_backbone(architecture.backbone))) {
  // In the reference's order, by which its checkpoints number the optimiser's state.
  const std::vector<nn::BackboneStage>& stages = backbone_->stages();
  for (std::size_t stage = 0; stage + 1 < stages.size(); ++stage) {
    blocks_.emplace_back(register_module(fmt::format("dec_c{}", stage + 2),
                                         MergeBlock(stages[stage + 1].width, stages[stage].width)));
  }
  heat_ = add_head("hm", classes, 1);
  vectors_ = add_head("wh", kBoxValues, 3);
  offset_ = add_head("reg", 2, 1);
  rotated_ = add_head("cls_theta", 1, 1);

  const at::NoGradGuard no_gradients;
  heat_->last_bias().fill_(kStartingHeatLogit);
}

Head Network::add_head(const std::string& name, std::int64_t outputs, std::int64_t last_kernel) {
  return register_module(name,
                         Head(backbone_->stages().front().width, outputs, last_kernel, head_norm_));
}

at::Tensor Network::features(const at::Tensor& images) {
  const std::vector<at::Tensor> stages = backbone_->forward_stages(images);
  at::Tensor merged = stages.back();
  for (std::size_t stage = blocks_.size(); stage-- > 0;) {
    merged = blocks_[stage]->forward(merged, stages[stage]);
  }
  return merged;
}

Fields Network::boxes_at(const at::Tensor& features, const at::Tensor& cells) {
  const std::int64_t all_cells = features.numel() / features.size(1);
  if (head_norm_ || !features.is_cpu() || !nn::fast_kernels() ||
      cells.numel() * kCellsWorthOneWindow > all_cells) {
    const auto read = [&](Head& head) {
      return cell_rows(head->forward(features)).index_select(0, cells);
    };
    return {{"wh", read(vectors_)}, {"reg", read(offset_)}, {"cls_theta", read(rotated_)}};
  }
  // Loss and decoding read these heads only at centres, so the rest of their maps is never needed.
  const Neighbours taps = neighbours_of(cells, features.size(2), features.size(3));
  const Neighbours sources = neighbours_of(taps.cells, features.size(2), features.size(3));
  const at::Tensor gathered = cell_rows(features).index_select(0, sources.cells.flatten());
  const at::Tensor windows = (gathered * sources.inside.flatten().unsqueeze(1))
                                 .view({cells.numel(), 9, 9 * features.size(1)});
  const at::Tensor inside = taps.inside.unsqueeze(2);
  const at::Tensor middle_window = windows.narrow(1, 4, 1);
  const at::Tensor middle_inside = inside.narrow(1, 4, 1);
  return {{"wh", vectors_->forward_windows(windows, inside)},
          {"reg", offset_->forward_windows(middle_window, middle_inside)},
          {"cls_theta", rotated_->forward_windows(middle_window, middle_inside)}};
}

}  // namespace fovea::detect
