// The vector loops of squeeze-and-excitation. Tiles and maps are as in norm_rows.h, and a tile lies
// within one image. a is SiLU(norm(x)), or x itself where the norm has no scale.
#pragma once

#include <cstdint>

#include "fovea/kernels/norm/norm_rows.h"

namespace fovea::kernels {

/// Adds each channel's sum of a to `sums`. The tile is whole rows of x.
void sum_activated_rows(const ChannelAffine& norm, const Tile& x, float* sums);

/// y = a * gate
void gate_rows(const ChannelAffine& norm, const float* gate, const float* x, const Tile& y);

/// With s the slope of the SiLU and c = x - mean: the sums of dy * a, dy * s, dy * s * c, s and
/// s * c. The norm's gradient is linear in them, so they can be taken before the gate's is known.
constexpr int64_t kGateSums = 5;

/// Writes `sums` [kGateSums, channels], for dy the gradient of a * gate.
void sum_gate_gradient_rows(const ChannelAffine& norm, const float* x, const Tile& dy, float* sums);

void activate_values(Activation activation, const float* z, int64_t count, float* y);
/// Takes `gradient` back through the activation, in place.
void values_before_activation(Activation activation, const float* z, int64_t count,
                              float* gradient);
void logistic_values(int64_t count, float* values);

}  // namespace fovea::kernels
