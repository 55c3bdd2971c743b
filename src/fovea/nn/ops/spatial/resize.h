#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>

namespace fovea::nn {

/// [N, C, H, W] to [N, C, height, width], as PyTorch's `interpolate` does it with
/// `align_corners=False` and no antialiasing.
at::Tensor resize_bilinear(const at::Tensor& input, std::int64_t height, std::int64_t width);

/// The same with PyTorch's mode "nearest".
at::Tensor resize_nearest(const at::Tensor& input, std::int64_t height, std::int64_t width);

/// resize_bilinear() as two matrix products. Unlike ATen's, their gradient repeats exactly on a
/// GPU.
at::Tensor resize_bilinear_by_products(const at::Tensor& input, std::int64_t height,
                                       std::int64_t width);

}  // namespace fovea::nn
