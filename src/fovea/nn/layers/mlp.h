#pragma once

#include <ATen/core/Tensor.h>

#include "fovea/nn/layers/layer_norm.h"
#include "fovea/nn/linear.h"

namespace fovea::nn {

/// The second half of a block of ConvNeXt or of a transformer. Its owner registers the parts.
struct ResidualMlp {
  /// residual + gamma * fc2(gelu(fc1(norm(x)))), where x and residual are [..., C].
  at::Tensor forward(const at::Tensor& x, const at::Tensor& residual) const;

  LayerNorm norm = nullptr;
  Linear fc1 = nullptr;
  Linear fc2 = nullptr;
  at::Tensor gamma;  ///< [C]
};

}  // namespace fovea::nn
