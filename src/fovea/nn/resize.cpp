#include "fovea/nn/resize.h"

#include <ATen/ATen.h>

#include "fovea/kernels/instruction_set.h"
#include "fovea/nn/fast_spatial.h"
#include "fovea/nn/kernel_choice.h"

namespace fovea::nn {
namespace {

/// Vectors run along channels, so ATen is the better for a picture or a heat map.
[[maybe_unused]] bool fast_resize_takes(const at::Tensor& input, std::int64_t height,
                                        std::int64_t width) {
  return fast_kernels_take(input) && input.dim() == 4 && input.size(1) > 4 && height > 0 &&
         width > 0;
}

}  // namespace

at::Tensor resize_bilinear(const at::Tensor& input, std::int64_t height, std::int64_t width) {
  if constexpr (kernels::kBuilt) {
    if (fast_resize_takes(input, height, width)) {
      return fast_resample(input, kernels::linear_axis(input.size(2), height),
                           kernels::linear_axis(input.size(3), width));
    }
  }
  return at::upsample_bilinear2d(input, {height, width}, /*align_corners=*/false);
}

at::Tensor resize_nearest(const at::Tensor& input, std::int64_t height, std::int64_t width) {
  if constexpr (kernels::kBuilt) {
    if (fast_resize_takes(input, height, width)) {
      return fast_resample(input, kernels::nearest_axis(input.size(2), height),
                           kernels::nearest_axis(input.size(3), width));
    }
  }
  return at::upsample_nearest2d(input, {height, width});
}

}  // namespace fovea::nn
