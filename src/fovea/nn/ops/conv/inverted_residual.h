#pragma once

#include <ATen/core/Tensor.h>

#include "fovea/nn/batch_norm.h"
#include "fovea/nn/conv.h"
#include "fovea/nn/layers/squeeze_excite.h"

namespace fovea::nn {

/// The layers of EfficientNet's block, in order. A SiLU follows the first two norms, and is the
/// gate's activation. The convolutions have no bias, and the outer two are 1x1 with stride 1.
struct InvertedResidual {
  Conv2d expand = nullptr;  ///< May be null.
  BatchNorm first_norm = nullptr;
  Conv2d depthwise = nullptr;
  BatchNorm second_norm = nullptr;
  SqueezeExcite gate = nullptr;
  Conv2d project = nullptr;
  BatchNorm last_norm = nullptr;
  bool adds_input = false;  ///< Only with `expand`.
};

/// On the fast kernels, the whole block is one node of the autograd graph.
at::Tensor inverted_residual(InvertedResidual& block, const at::Tensor& x);

}  // namespace fovea::nn
