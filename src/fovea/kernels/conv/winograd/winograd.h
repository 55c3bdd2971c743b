// Winograd convolution, for 3x3 kernels with padding 1 and stride 1 or 2.
#pragma once

#include <cstdint>

#include "fovea/kernels/conv/problem.h"
#include "fovea/kernels/conv/steps.h"

namespace fovea::kernels {

struct WinogradPlan {
  int64_t tile = 4;  ///< The side of a tile of y: 2 or 4 to 7, and always 4 with stride 2.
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
