// The U-Net's parts, with the parameter names of the DDIM code (Song et al., arXiv:2010.02502).
// Maps are [N, C, H, W], channels-last.
#pragma once

#include <torch/nn/module.h>
#include <torch/nn/pimpl.h>

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/base/random.h"
#include "fovea/nn/conv.h"
#include "fovea/nn/layers/group_norm.h"
#include "fovea/nn/linear.h"

namespace fovea::diffusion {

/// Xavier-uniform weights and a zero bias. At stride 1 it keeps the size; at stride 2 it halves it,
/// with zeros only below and on the right.
nn::Conv2d xavier_conv(std::int64_t in, std::int64_t out, std::int64_t kernel,
                       std::int64_t stride = 1);
nn::GroupNorm unet_norm(std::int64_t groups, std::int64_t channels);

/// Times [N] to float32 [N, size]: sines, then cosines.
at::Tensor time_code(const at::Tensor& times, std::int64_t size);

/// What every block of one forward pass is given.
struct BlockContext {
  /// [N, E]: time and label, after the activation.
  at::Tensor embedding;
  double dropout = 0;
  /// One for each sample; none turns dropout off.
  std::vector<Key> keys;
};

class ResidualBlockImpl : public torch::nn::Module {
 public:
  /// `place` tells this block's dropout from the others'.
  ResidualBlockImpl(std::int64_t in, std::int64_t out, std::int64_t embedding_width,
                    std::int64_t groups, std::string place);

  at::Tensor forward(const at::Tensor& input, const BlockContext& context);

 private:
  std::string place_;
  nn::GroupNorm norm1_;
  nn::Conv2d conv1_;
  nn::Linear projection_;
  nn::GroupNorm norm2_;
  nn::Conv2d conv2_;
  nn::Conv2d shortcut_ = nullptr;
};
TORCH_MODULE(ResidualBlock);

/// One head over all pixels.
class AttentionImpl : public torch::nn::Module {
 public:
  AttentionImpl(std::int64_t width, std::int64_t groups);

  at::Tensor forward(const at::Tensor& input);

 private:
  nn::GroupNorm norm_;
  nn::Conv2d query_;
  nn::Conv2d key_;
  nn::Conv2d value_;
  nn::Conv2d output_;
};
TORCH_MODULE(Attention);

enum class Direction : std::uint8_t { down, up };

/// Halves or doubles both sides.
class SizeChangeImpl : public torch::nn::Module {
 public:
  SizeChangeImpl(std::int64_t width, Direction direction);

  at::Tensor forward(const at::Tensor& input);

 private:
  Direction direction_;
  nn::Conv2d conv_;
};
TORCH_MODULE(SizeChange);

}  // namespace fovea::diffusion
