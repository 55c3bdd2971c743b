// Winograd convolution, for 3x3 kernels with stride 1 and padding 1. docs/kernels.md has the
// design.
#pragma once

#include <cstdint>

#include "fovea/kernels/conv/problem.h"
#include "fovea/kernels/conv/steps.h"

namespace fovea::kernels {

struct WinogradPlan {
  int64_t tile = 4;  ///< 2, 4, 5 or 6.
  /// True: all weights are transformed first, and each task takes a block of tiles. False: many
  /// tiles are transformed first, and each task takes a slice of channels with its weights.
  bool by_tiles = true;
};

/// Weights that transform_weights() has prepared, for a plan that goes by tiles.
int64_t transformed_weight_floats(const ConvSteps& steps, const WinogradPlan& plan,
                                  const ConvShape& shape);
void transform_weights(const ConvSteps& steps, const WinogradPlan& plan, const ConvShape& shape,
                       const float* weight, float* transformed);

/// `transformed` is null, or saves transforming the weights again.
void winograd_forward(const ConvSteps& steps, const WinogradPlan& plan, const ConvForward& pass,
                      float* transformed = nullptr);

void winograd_backward(const ConvSteps& steps, const WinogradPlan& plan, const ConvBackward& pass);

}  // namespace fovea::kernels
