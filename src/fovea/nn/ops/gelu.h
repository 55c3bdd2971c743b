#pragma once

#include <ATen/core/Tensor.h>

namespace fovea::nn {

/// The exact GELU, with erf. The result has the layout of a dense input.
at::Tensor gelu(const at::Tensor& input);

}  // namespace fovea::nn
