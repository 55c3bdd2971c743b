#include "fovea/tasks/diffusion/model/unet.h"

#include <ATen/ATen.h>

#include "fovea/nn/layers/container.h"

namespace fovea::diffusion {
namespace {

std::int64_t embedding_width(const UNetSizes& sizes) { return 4 * sizes.width; }

std::int64_t level_width(const UNetSizes& sizes, std::int64_t level) {
  return sizes.width * sizes.multipliers[level];
}

}  // namespace

LevelImpl::LevelImpl(const UNetSizes& sizes, std::int64_t level, Direction direction,
                     const std::vector<std::int64_t>& input_widths) {
  const bool down = direction == Direction::down;
  const std::int64_t width = level_width(sizes, level);
  nn::Container blocks = register_module("block", nn::Container());
  nn::Container attentions = register_module("attn", nn::Container());
  for (std::int64_t index = 0; index < std::ssize(input_widths); ++index) {
    const std::string place = fmt::format("{}.{}.{}", down ? "down" : "up", level, index);
    blocks_.push_back(
        blocks->add(index, ResidualBlock(input_widths[index], width, embedding_width(sizes),
                                         sizes.norm_groups, place)));
    if (sizes.attends_at(level)) {
      attentions_.push_back(attentions->add(index, Attention(width, sizes.norm_groups)));
    }
  }
  if (level != (down ? sizes.levels() - 1 : 0)) {
    size_change_ = register_module(down ? "downsample" : "upsample", SizeChange(width, direction));
  }
}

at::Tensor LevelImpl::run_block(std::size_t index, const at::Tensor& map,
                                const BlockContext& context) {
  const at::Tensor result = blocks_[index]->forward(map, context);
  return attentions_.empty() ? result : attentions_[index]->forward(result);
}

at::Tensor LevelImpl::descend(at::Tensor map, std::vector<at::Tensor>& skips,
                              const BlockContext& context) {
  for (std::size_t index = 0; index < blocks_.size(); ++index) {
    map = skips.emplace_back(run_block(index, map, context));
  }
  return size_change_ ? skips.emplace_back(size_change_->forward(map)) : map;
}

at::Tensor LevelImpl::ascend(at::Tensor map, std::vector<at::Tensor>& skips,
                             const BlockContext& context) {
  for (std::size_t index = 0; index < blocks_.size(); ++index) {
    map = at::cat({map, skips.back()}, 1);
    skips.pop_back();
    map = run_block(index, map, context);
  }
  return size_change_ ? size_change_->forward(map) : map;
}

UNet::UNet(const UNetSizes& sizes) : sizes_(sizes) {
  require_valid(sizes);
  add_embedding();
  conv_in_ = register_module(
      "conv_in", xavier_conv(sizes.condition_channels + sizes.target_channels, sizes.width, 3));
  add_levels();
  norm_out_ = register_module("norm_out", unet_norm(sizes.norm_groups, level_width(sizes, 0)));
  conv_out_ =
      register_module("conv_out", xavier_conv(level_width(sizes, 0), sizes.target_channels, 3));
}

void UNet::add_embedding() {
  const std::int64_t width = embedding_width(sizes_);
  nn::Container dense =
      register_module("temb", nn::Container())->register_module("dense", nn::Container());
  first_dense_ = dense->add(0, nn::Linear(sizes_.width, width));
  second_dense_ = dense->add(1, nn::Linear(width, width));
  if (sizes_.labels > 0) {
    label_table_ = register_module("label_emb", nn::Container())
                       ->register_parameter("weight", at::randn({sizes_.labels, width}));
  }
}

void UNet::add_levels() {
  nn::Container down = register_module("down", nn::Container());
  std::vector<std::int64_t> skip_widths = {sizes_.width};
  for (std::int64_t level = 0; level < sizes_.levels(); ++level) {
    std::vector<std::int64_t> inputs(sizes_.blocks, level_width(sizes_, level));
    inputs.front() = skip_widths.back();
    descent_.push_back(down->add(level, Level(sizes_, level, Direction::down, inputs)));
    const std::int64_t results = sizes_.blocks + (level + 1 < sizes_.levels() ? 1 : 0);
    skip_widths.insert(skip_widths.end(), results, level_width(sizes_, level));
  }

  std::int64_t width = skip_widths.back();
  nn::Container middle = register_module("mid", nn::Container());
  const auto add_middle_block = [&](const std::string& name) {
    return middle->register_module(name, ResidualBlock(width, width, embedding_width(sizes_),
                                                       sizes_.norm_groups, "mid." + name));
  };
  before_middle_ = add_middle_block("block_1");
  middle_ = middle->register_module("attn_1", Attention(width, sizes_.norm_groups));
  after_middle_ = add_middle_block("block_2");

  // Registered from level 0, as in PyTorch, whose optimiser states go by that order.
  nn::Container up = register_module("up", nn::Container());
  for (std::int64_t level = sizes_.levels() - 1; level >= 0; --level) {
    std::vector<std::int64_t> inputs(sizes_.blocks + 1);
    for (std::int64_t& input : inputs) {
      input = width + skip_widths.back();
      skip_widths.pop_back();
      width = level_width(sizes_, level);
    }
    ascent_.emplace_back(sizes_, level, Direction::up, inputs);
  }
  for (std::int64_t level = 0; level < sizes_.levels(); ++level) {
    up->add(level, ascent_[sizes_.levels() - 1 - level]);
  }
}

at::Tensor UNet::embed(const at::Tensor& times, const at::Tensor& labels) {
  const at::Tensor hidden = at::silu(first_dense_->forward(time_code(times, sizes_.width)));
  const at::Tensor embedding = second_dense_->forward(hidden);
  return label_table_.defined() ? embedding + at::embedding(label_table_, labels) : embedding;
}

at::Tensor UNet::forward(const at::Tensor& condition, const at::Tensor& noisy,
                         const at::Tensor& times, const at::Tensor& labels,
                         const std::vector<Key>& keys) {
  const BlockContext context{at::silu(embed(times, labels)), is_training() ? sizes_.dropout : 0,
                             keys};
  const std::int64_t height = noisy.size(2);
  const std::int64_t width = noisy.size(3);
  at::Tensor map =
      at::constant_pad_nd(at::cat({condition, noisy}, 1),
                          {0, sizes_.padded(width) - width, 0, sizes_.padded(height) - height});
  map = conv_in_->forward(map.contiguous(at::MemoryFormat::ChannelsLast));

  std::vector<at::Tensor> skips = {map};
  for (Level& level : descent_) {
    map = level->descend(std::move(map), skips, context);
  }
  map = after_middle_->forward(middle_->forward(before_middle_->forward(map, context)), context);
  for (Level& level : ascent_) {
    map = level->ascend(std::move(map), skips, context);
  }
  map = conv_out_->forward(norm_out_->forward(map, nn::Activation::silu));
  return map.slice(2, 0, height).slice(3, 0, width);
}

}  // namespace fovea::diffusion
