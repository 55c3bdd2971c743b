#include "fovea/nn/ops/pooling.h"

#include <ATen/ATen.h>

#include "fovea/kernels/instruction_set.h"
#include "fovea/nn/ops/fast_spatial.h"
#include "fovea/nn/ops/kernel_choice.h"

namespace fovea::nn {

at::Tensor max_pool(const at::Tensor& input, const PoolWindow& window) {
  if constexpr (kernels::kBuilt) {
    const auto shape = fast_pool_shape(input, window);
    if (shape && fast_kernels_take(input)) {
      return fast_max_pool(input, *shape);
    }
  }
  return at::max_pool2d(input, window.size, window.stride, window.padding, 1, window.ceil_mode);
}

at::Tensor average_pool(const at::Tensor& input, std::int64_t size) {
  if constexpr (kernels::kBuilt) {
    if (fast_kernels_take(input) && input.dim() == 4 && size > 0 &&
        size <= std::min(input.size(2), input.size(3))) {
      return fast_resample(input, kernels::mean_axis(input.size(2), size),
                           kernels::mean_axis(input.size(3), size));
    }
  }
  return at::avg_pool2d(input, size);
}

at::Tensor global_average_pool(const at::Tensor& input) {
  if constexpr (kernels::kBuilt) {
    // ATen's mean would hand back a gradient that is not channels-last.
    if (fast_kernels_take(input) && input.dim() == 4) {
      return fast_resample(input, kernels::mean_axis(input.size(2), input.size(2)),
                           kernels::mean_axis(input.size(3), input.size(3)))
          .flatten(1);
    }
  }
  return input.mean({2, 3});
}

at::Tensor global_max_pool(const at::Tensor& input, std::int64_t run) {
  if (!input.is_cpu()) {
    // There the gradient of adaptive pooling does not repeat exactly.
    return input.amax({2, 3}).unflatten(1, {-1, run}).amax(2);
  }
  const at::Tensor per_channel = std::get<0>(at::adaptive_max_pool2d(input, {1, 1}));
  return std::get<0>(per_channel.reshape({input.size(0), input.size(1) / run, run}).max(2));
}

}  // namespace fovea::nn
