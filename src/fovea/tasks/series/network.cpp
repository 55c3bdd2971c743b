#include "fovea/tasks/series/network.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>

#include "fovea/nn/initial_weights.h"

namespace fovea::series {
namespace {

constexpr std::int64_t kSeriesWidth = 64;

}  // namespace

/// A convolution that keeps the length, with PyTorch's initial distribution.
struct Network::Filter : torch::nn::Module {
  explicit Filter(at::IntArrayRef shape) {
    const std::int64_t fan_in = c10::multiply_integers(shape.slice(1));
    weight = register_parameter("weight", nn::initial_weights(shape, fan_in));
    bias = register_parameter("bias", nn::initial_weights({shape[0]}, fan_in));
  }

  /// [N, in, length] to [N, out, length].
  at::Tensor forward(const at::Tensor& input) const {
    // The first layer's [out, 1, 9, F], at a stride of F, is a 1-D convolution over F channels.
    const at::Tensor taps = weight.dim() == 4 ? weight.squeeze(1).transpose(1, 2) : weight;
    return at::conv1d(input, taps, bias, 1, taps.size(2) / 2);
  }

  at::Tensor weight;
  at::Tensor bias;
};

Network::Network(std::int64_t features, std::int64_t classes)
    : features_(features),
      conv2d1_(add_filter("conv2d1", {kSeriesWidth, 1, 9, features})),
      bn0_(register_module("bn0", nn::BatchNorm(kSeriesWidth))),
      conv1d1_(add_filter("conv1d1", {kSeriesWidth, kSeriesWidth, 7})),
      bn1_(register_module("bn1", nn::BatchNorm(kSeriesWidth))),
      conv1d2_(add_filter("conv1d2", {kSeriesWidth, 2 * kSeriesWidth, 5})),
      bn2_(register_module("bn2", nn::BatchNorm(kSeriesWidth))),
      conv1d3_(add_filter("conv1d3", {classes, 3 * kSeriesWidth, 3})) {}

std::shared_ptr<Network::Filter> Network::add_filter(const std::string& name,
                                                     at::IntArrayRef shape) {
  return register_module(name, std::make_shared<Filter>(shape));
}

at::Tensor Network::forward(const at::Tensor& series) {
  const at::Tensor views = series.unflatten(2, {-1, features_}).permute({0, 2, 3, 1});
  const at::Tensor each = conv2d1_->forward(views.flatten(0, 1));
  const at::Tensor x0 = bn0_->forward(each.unflatten(0, {series.size(0), -1}).amax(1));
  const at::Tensor x1 = bn1_->forward(conv1d1_->forward(x0), nn::Activation::relu);
  const at::Tensor x2 =
      bn2_->forward(conv1d2_->forward(at::cat({x0, x1}, 1)), nn::Activation::relu);
  return conv1d3_->forward(at::cat({x0, x1, x2}, 1)).transpose(1, 2);
}

at::Tensor padded_rows(const at::Tensor& rows, double fill, std::int64_t length) {
  return at::constant_pad_nd(rows, {0, 0, 0, std::max<std::int64_t>(length - rows.size(0), 0)},
                             fill);
}

}  // namespace fovea::series
