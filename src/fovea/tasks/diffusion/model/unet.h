#pragma once

#include <torch/nn/module.h>

#include <cstdint>
#include <vector>

#include "fovea/tasks/diffusion/model/blocks.h"
#include "fovea/tasks/diffusion/model/unet_sizes.h"

namespace fovea::diffusion {

/// The blocks at one size, on the way down or up.
class LevelImpl : public torch::nn::Module {
 public:
  /// One block for each of `input_widths`.
  LevelImpl(const UNetSizes& sizes, std::int64_t level, Direction direction,
            const std::vector<std::int64_t>& input_widths);

  /// Adds each result to `skips`.
  at::Tensor descend(at::Tensor map, std::vector<at::Tensor>& skips, const BlockContext& context);
  /// Takes one of `skips` for each block.
  at::Tensor ascend(at::Tensor map, std::vector<at::Tensor>& skips, const BlockContext& context);

 private:
  at::Tensor run_block(std::size_t index, const at::Tensor& map, const BlockContext& context);

  std::vector<ResidualBlock> blocks_;
  std::vector<Attention> attentions_;
  SizeChange size_change_ = nullptr;
};
TORCH_MODULE(Level);

class UNet : public torch::nn::Module {
 public:
  explicit UNet(const UNetSizes& sizes);

  /// condition: [N, condition_channels, H, W]; noisy and the result: [N, target_channels, H, W];
  /// times and labels: int64 [N]. Fields of any size are padded with zeros, below and to the right,
  /// as far as the levels need. `keys`, one for each sample, are for dropout in training mode.
  at::Tensor forward(const at::Tensor& condition, const at::Tensor& noisy, const at::Tensor& times,
                     const at::Tensor& labels, const std::vector<Key>& keys = {});

 private:
  void add_embedding();
  void add_levels();
  at::Tensor embed(const at::Tensor& times, const at::Tensor& labels);

  UNetSizes sizes_;
  nn::Linear first_dense_ = nullptr;
  nn::Linear second_dense_ = nullptr;
  at::Tensor label_table_;
  nn::Conv2d conv_in_ = nullptr;
  std::vector<Level> descent_;
  ResidualBlock before_middle_ = nullptr;
  Attention middle_ = nullptr;
  ResidualBlock after_middle_ = nullptr;
  /// Deepest first.
  std::vector<Level> ascent_;
  nn::GroupNorm norm_out_ = nullptr;
  nn::Conv2d conv_out_ = nullptr;
};

}  // namespace fovea::diffusion
