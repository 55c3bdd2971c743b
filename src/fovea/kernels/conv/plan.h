// Which way a convolution takes. The rule looks only at the shape, so that a run repeats exactly.
#pragma once

#include <cstdint>

#include "fovea/kernels/arithmetic.h"
#include "fovea/kernels/conv/problem.h"

namespace fovea::kernels {

struct ConvPlan {
  /// The side of a Winograd tile of y, or 0 for the direct product.
  int64_t tile = 0;
  int64_t tiles = 0;
  int64_t weight_planes = 0;
  /// May be float32 although 16 bits are allowed, where only larger tiles are fast.
  Arithmetic arithmetic = Arithmetic::float32;
  /// In one pass, for each pair of channels.
  int64_t multiplications = 0;
  /// The same with their share of the other work, in hundredths of a multiplication in float32.
  int64_t cost = 0;
};

/// The plan with the least cost.
ConvPlan plan_conv(const ConvShape& shape, Arithmetic allowed);

}  // namespace fovea::kernels
