// Convolutions in groups of a few channels. Weights are [out, k, k, in / groups].
#pragma once

#include <cstdint>

#include "fovea/kernels/conv/problem.h"

namespace fovea::kernels {

/// Narrower groups would leave little but zeros to multiply.
constexpr int64_t kLeastGroupChannels = 4;

/// Of the epilogue, only the bias may be set.
void grouped_forward(const ConvForward& pass, int64_t groups);
/// Without `relu_result`, `scale` and `sample_bias_grad`.
void grouped_backward(const ConvBackward& pass, int64_t groups);

}  // namespace fovea::kernels
