#pragma once

#include <ATen/core/Tensor.h>

namespace fovea::nn {

/// ATen's, with a faster backward pass. `slopes` has one value, or one for each channel.
at::Tensor prelu(const at::Tensor& input, const at::Tensor& slopes);

}  // namespace fovea::nn
