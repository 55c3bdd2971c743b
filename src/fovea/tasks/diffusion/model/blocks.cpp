#include "fovea/tasks/diffusion/model/blocks.h"

#include <ATen/ATen.h>
#include <torch/utils.h>

#include <cmath>

#include "fovea/nn/initial_weights.h"
#include "fovea/nn/layers/dropout.h"
#include "fovea/nn/ops/attention.h"
#include "fovea/nn/ops/spatial/resize.h"

namespace fovea::diffusion {

using nn::Activation;

nn::Conv2d xavier_conv(std::int64_t in, std::int64_t out, std::int64_t kernel,
                       std::int64_t stride) {
  nn::Conv2d conv(nn::Conv2dOptions{.in = in,
                                    .out = out,
                                    .kernel = kernel,
                                    .stride = stride,
                                    .padding = stride == 1 ? kernel / 2 : 0,
                                    .end_padding = stride - 1});
  const double bound = std::sqrt(6 / static_cast<double>((in + out) * kernel * kernel));
  nn::fill_uniform(conv->weight, bound);
  conv->bias.detach().zero_();
  return conv;
}

nn::GroupNorm unet_norm(std::int64_t groups, std::int64_t channels) {
  return nn::GroupNorm(groups, channels, 1e-6);
}

at::Tensor time_code(const at::Tensor& times, std::int64_t size) {
  const std::int64_t half = size / 2;
  const at::Tensor frequencies = at::exp(at::arange(half, times.options().dtype(at::kDouble)) *
                                         (-std::log(10000.0) / static_cast<double>(half - 1)));
  const at::Tensor angles = times.to(at::kDouble).unsqueeze(1) * frequencies;
  return at::cat({angles.sin(), angles.cos()}, 1).to(at::kFloat);
}

ResidualBlockImpl::ResidualBlockImpl(std::int64_t in, std::int64_t out,
                                     std::int64_t embedding_width, std::int64_t groups,
                                     std::string place)
    : place_(std::move(place)),
      norm1_(register_module("norm1", unet_norm(groups, in))),
      conv1_(register_module("conv1", xavier_conv(in, out, 3))),
      projection_(register_module("temb_proj", nn::Linear(embedding_width, out))),
      norm2_(register_module("norm2", unet_norm(groups, out))),
      conv2_(register_module("conv2", xavier_conv(out, out, 3))) {
  if (in != out) {
    shortcut_ = register_module("nin_shortcut", xavier_conv(in, out, 1));
  }
}

at::Tensor ResidualBlockImpl::forward(const at::Tensor& input, const BlockContext& context) {
  at::Tensor inner = conv1_->forward(norm1_->forward(input, Activation::silu),
                                     {.sample_bias = projection_->forward(context.embedding)});
  inner = norm2_->forward(inner, Activation::silu);
  if (context.dropout > 0) {
    inner = nn::dropout(inner, context.dropout, context.keys, place_);
  }
  return conv2_->forward(inner, {.residual = shortcut_ ? shortcut_->forward(input) : input});
}

AttentionImpl::AttentionImpl(std::int64_t width, std::int64_t groups)
    : norm_(register_module("norm", unet_norm(groups, width))),
      query_(register_module("q", xavier_conv(width, width, 1))),
      key_(register_module("k", xavier_conv(width, width, 1))),
      value_(register_module("v", xavier_conv(width, width, 1))),
      output_(register_module("proj_out", xavier_conv(width, width, 1))) {}

at::Tensor AttentionImpl::forward(const at::Tensor& input) {
  const at::Tensor normalised = norm_->forward(input);
  const auto pixels_of = [&](const nn::Conv2d& conv) {  // [N, 1, H * W, C], without a copy.
    return conv->forward(normalised).permute({0, 2, 3, 1}).flatten(1, 2).unsqueeze(1);
  };
  const at::Tensor query = pixels_of(query_);
  const at::Tensor key = pixels_of(key_);
  const at::Tensor mixed = nn::attention(query, key, pixels_of(value_))
                               .reshape({input.size(0), input.size(2), input.size(3), -1});
  return output_->forward(mixed.permute({0, 3, 1, 2}), {.residual = input});
}

SizeChangeImpl::SizeChangeImpl(std::int64_t width, Direction direction)
    : direction_(direction),
      conv_(register_module("conv",
                            xavier_conv(width, width, 3, direction == Direction::down ? 2 : 1))) {}

at::Tensor SizeChangeImpl::forward(const at::Tensor& input) {
  return conv_->forward(direction_ == Direction::down
                            ? input
                            : nn::resize_nearest(input, 2 * input.size(2), 2 * input.size(3)));
}

}  // namespace fovea::diffusion
