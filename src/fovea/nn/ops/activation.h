#pragma once

#include <ATen/core/Tensor.h>

#include "fovea/kernels/activation.h"

namespace fovea::nn {

using kernels::Activation;

at::Tensor activate(const at::Tensor& input, Activation activation);

}  // namespace fovea::nn
