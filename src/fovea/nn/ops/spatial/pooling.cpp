#include "fovea/nn/ops/spatial/pooling.h"

#include <ATen/ATen.h>

#include "fovea/kernels/instruction_set.h"
#include "fovea/nn/ops/kernel_choice.h"
#include "fovea/nn/ops/spatial/fast_spatial.h"

namespace fovea::nn {

at::Tensor max_pool(const at::Tensor& input, const PoolWindow& window) {
  if (input.dim() == 5) {
    // Each slice first, which leaves a small part of the work to ATen.
    const at::Tensor planes =
        images_as_slices(max_pool(slices_as_images(input), window), input.size(0));
    return at::max_pool2d(planes.flatten(3), {window.size, 1}, {window.stride, 1},
                          {window.padding, 0}, 1, window.ceil_mode)
        .unflatten(3, planes.sizes().slice(3));
  }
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
    if (fast_kernels_take(input) && input.dim() >= 4 && size > 0 &&
        size <= std::ranges::min(input.sizes().slice(2))) {
      const auto mean = [&](std::int64_t axis) {
        return kernels::mean_axis(input.size(axis), size);
      };
      return input.dim() == 4 ? fast_resample(input, mean(2), mean(3))
                              : fast_resample(input, mean(2), mean(3), mean(4));
    }
  }
  return input.dim() == 5 ? at::avg_pool3d(input, size) : at::avg_pool2d(input, size);
}

at::Tensor global_average_pool(const at::Tensor& input) {
  if (input.dim() == 5) {
    return global_average_pool(input.flatten(3));
  }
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
