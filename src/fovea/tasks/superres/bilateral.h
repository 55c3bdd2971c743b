#pragma once

#include <ATen/core/Tensor.h>

namespace fovea::superres {

/// IRL's edge-preserving filter, which is scikit-image's `denoise_bilateral` with a 7x7 window and
/// a spatial deviation of 1. `images`: float32 [N, C, H, W] in 0..`range`, on any device. Each is
/// filtered by its own deviation and maximum, and no gradient flows.
at::Tensor bilateral_filter(const at::Tensor& images, double range);

}  // namespace fovea::superres
