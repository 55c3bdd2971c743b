// kernels/max_pool.h and kernels/resample.h under autograd. Call these only where kernels::kBuilt
// and fast_kernels_take() hold. Inputs are [N, C, H, W], and results are channels-last.
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>

#include "fovea/kernels/spatial/max_pool.h"
#include "fovea/kernels/spatial/resample.h"
#include "fovea/nn/ops/spatial/pooling.h"

namespace fovea::nn {

/// Nothing where the window is too large for the kernel, or is one that ATen refuses.
std::optional<kernels::PoolShape> fast_pool_shape(const at::Tensor& x, const PoolWindow& window);

at::Tensor fast_max_pool(const at::Tensor& x, const kernels::PoolShape& shape);

/// The gradient of its input through ATen, from the kernel's `choices`.
at::Tensor unpooled(const at::Tensor& incoming, const at::Tensor& choices,
                    const kernels::PoolShape& shape);

at::Tensor fast_resample(const at::Tensor& x, kernels::ResampleAxis down,
                         kernels::ResampleAxis across);

/// One axis of a volume [N, C, D, H, W] for each.
at::Tensor fast_resample(const at::Tensor& x, kernels::ResampleAxis deep,
                         kernels::ResampleAxis down, kernels::ResampleAxis across);

/// A volume's slices as the images [N * D, C, H, W], and back. Channels last, neither copies.
at::Tensor slices_as_images(const at::Tensor& volumes);
at::Tensor images_as_slices(const at::Tensor& images, std::int64_t volumes);

}  // namespace fovea::nn
