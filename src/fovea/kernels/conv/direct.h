// Convolution as a matrix product over patches, for any kernel, stride and padding. Only a block
// of patches that fits in cache exists at a time.
#pragma once

#include <cstdint>

#include "fovea/kernels/conv/problem.h"
#include "fovea/kernels/conv/steps.h"

namespace fovea::kernels {

/// Weights in the order in which the forward product reads them.
int64_t packed_weight_floats(const ConvSteps& steps, const ConvShape& shape);
void pack_weights(const ConvSteps& steps, const ConvShape& shape, const float* weight,
                  float* packed);

/// `packed` is null, or saves packing the weights again.
void direct_forward(const ConvSteps& steps, const ConvForward& pass, float* packed = nullptr);

/// `pass.relu_result` must be null: the caller applies the ReLU's mask to y_grad.
void direct_backward(const ConvSteps& steps, const ConvBackward& pass);

}  // namespace fovea::kernels
