#include "fovea/nn/ops/spatial/resize.h"

#include <ATen/ATen.h>

#include "fovea/kernels/instruction_set.h"
#include "fovea/nn/ops/kernel_choice.h"
#include "fovea/nn/ops/spatial/fast_spatial.h"

namespace fovea::nn {
namespace {

/// Vectors run along channels, so ATen is the better for a picture or a heat map.
[[maybe_unused]] bool fast_resize_takes(const at::Tensor& input, std::int64_t height,
                                        std::int64_t width) {
  return fast_kernels_take(input) && input.dim() == 4 && input.size(1) > 4 && height > 0 &&
         width > 0;
}

/// [size, source]: each row holds one output's weights.
at::Tensor interpolation_matrix(std::int64_t source, std::int64_t size, const at::Tensor& like) {
  const at::Tensor identity = at::eye(source, like.options().dtype(at::kFloat)).unsqueeze(0);
  return at::upsample_linear1d(identity, {size}, /*align_corners=*/false)[0].t().to(like.dtype());
}

}  // namespace

at::Tensor resize_bilinear_by_products(const at::Tensor& input, std::int64_t height,
                                       std::int64_t width) {
  const auto along_second_axis = [](const at::Tensor& values, std::int64_t size) {
    const at::Tensor matrix = interpolation_matrix(values.size(1), size, values);
    return at::bmm(matrix.expand({values.size(0), -1, -1}), values);
  };
  const at::Tensor taller = along_second_axis(input.permute({0, 2, 3, 1}).flatten(2), height);
  return along_second_axis(taller.view({-1, input.size(3), input.size(1)}), width)
      .view({input.size(0), height, width, input.size(1)})
      .permute({0, 3, 1, 2});
}

at::Tensor resize_bilinear(const at::Tensor& input, std::int64_t height, std::int64_t width) {
  if constexpr (kernels::kBuilt) {
    if (fast_resize_takes(input, height, width)) {
      return fast_resample(input, kernels::linear_axis(input.size(2), height),
                           kernels::linear_axis(input.size(3), width));
    }
  }
  if (!input.is_cpu() && input.requires_grad()) {
    return resize_bilinear_by_products(input, height, width);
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
