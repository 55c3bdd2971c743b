#include "fovea/tasks/denoise/network.h"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <cmath>

#include "fovea/nn/ops/spatial/pooling.h"

namespace fovea::denoise {
namespace {

at::Tensor rectified(const at::Tensor& values) { return at::leaky_relu(values, 0.1); }

}  // namespace

Network::Network(const Architecture& architecture) : architecture_(architecture) {
  const auto sides = [&](std::int64_t side) { return nn::PerAxis(architecture.axes, side); };
  const at::NoGradGuard no_gradients;
  for (std::int64_t number = 0; number < architecture.levels; ++number) {
    const std::int64_t width = architecture.width << number;
    const auto add = [&](const char* name, std::int64_t in) {
      nn::ConvNd layer(nn::ConvNdOptions{in, width, sides(3), sides(1)});
      layer->weight.normal_(0, std::sqrt(2 / static_cast<double>(layer->weight[0].numel())));
      layer->bias.zero_();
      return register_module(fmt::format("{}{}", name, number), layer);
    };
    Level& level = levels_.emplace_back();
    level.first = add("first", number == 0 ? 1 : width / 2);
    level.second = add("second", width);
    if (number + 1 < architecture.levels) {
      level.up = register_module(
          fmt::format("up{}", number),
          nn::ConvTranspose(nn::ConvNdOptions{2 * width, width, sides(2), sides(2)}));
      // With equal taps it starts without a chequerboard of its own.
      nn::PerAxis shape = sides(1);
      shape.insert(shape.begin(), {2 * width, width});
      level.up->weight.copy_(at::randn(shape) / std::sqrt(2 * static_cast<double>(width)));
      level.third = add("third", number == 0 && architecture.is_blind ? width : 2 * width);
      level.fourth = add("fourth", width);
    }
  }
  last_ = register_module("last",
                          nn::ConvNd(nn::ConvNdOptions{architecture.width, 1, sides(1), sides(1)}));
}

at::Tensor Network::run_level(std::size_t level, const at::Tensor& input) const {
  const auto& [first, second, up, third, fourth] = levels_[level];
  at::Tensor skip = rectified(second->forward(rectified(first->forward(input))));
  if (up.is_empty()) {
    return skip;
  }
  const at::Tensor coarse = nn::average_pool(skip, 2);
  if (level == 0 && architecture_.is_blind) {
    skip.reset();
  }
  return rectified(
      fourth->forward(rectified(third->forward(up->forward(run_level(level + 1, coarse)), skip))));
}

at::Tensor Network::forward(const at::Tensor& noisy) const {
  std::vector<std::int64_t> padding;
  for (std::int64_t axis = noisy.dim() - 1; axis >= 2; --axis) {
    padding.insert(padding.end(), {0, (unit() - (noisy.size(axis) % unit())) % unit()});
  }
  at::Tensor result =
      last_->forward(run_level(0, at::constant_pad_nd(noisy, padding))).to(at::kFloat);
  for (std::int64_t axis = 2; axis < noisy.dim(); ++axis) {
    result = result.narrow(axis, 0, noisy.size(axis));
  }
  return architecture_.is_blind ? result : result + noisy;
}

}  // namespace fovea::denoise
