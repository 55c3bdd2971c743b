// The convolution kernels as their callers see them. plan.h chooses the path.
#pragma once

#include <cstdint>

#include "fovea/kernels/arithmetic.h"
#include "fovea/kernels/conv/problem.h"

namespace fovea::kernels {

struct ConvSteps;

/// The vector code for instruction_set().
const ConvSteps& conv_steps(Arithmetic arithmetic = Arithmetic::float32);

/// How the forward pass wants its weights, for callers that use the same weights many times.
struct PreparedWeights {
  int64_t floats = 0;  ///< 0 where preparing them in advance gains nothing.
  int64_t form = 0;    ///< Equal for weights that are prepared alike.
};

PreparedWeights prepared_weights(const ConvSteps& steps, const ConvShape& shape);
void prepare_weights(const ConvSteps& steps, const ConvShape& shape, const float* weight,
                     float* prepared);

/// `prepared` is null or comes from prepare_weights(), and is only read.
void conv_forward(const ConvSteps& steps, const ConvForward& pass, float* prepared = nullptr);

/// If not, the caller joins the two inputs and leaves `more_in` at 0.
bool conv_takes_joined(const ConvSteps& steps, const ConvShape& shape);

/// If not, the caller masks y_grad and leaves `relu_result` null.
bool conv_backward_takes_relu(const ConvSteps& steps, const ConvShape& shape);
void conv_backward(const ConvSteps& steps, const ConvBackward& pass);

}  // namespace fovea::kernels
