#include "fovea/nn/pooling.h"

#include <ATen/ATen.h>

namespace fovea::nn {

at::Tensor max_pool(const at::Tensor& input, const PoolWindow& window) {
  return at::max_pool2d(input, window.size, window.stride, window.padding, 1, window.ceil_mode);
}

at::Tensor global_average_pool(const at::Tensor& input) { return input.mean({2, 3}); }

at::Tensor global_max_pool(const at::Tensor& input, std::int64_t run) {
  const at::Tensor per_channel = std::get<0>(at::adaptive_max_pool2d(input, {1, 1}));
  return std::get<0>(per_channel.reshape({input.size(0), input.size(1) / run, run}).max(2));
}

}  // namespace fovea::nn
