// The vector loops of the norms. Each runs on one thread, over one tile. Maps are whole
// [rows, affine.channels], and sums have all channels too; only the tile's part is touched.
#pragma once

#include <cstdint>

#include "fovea/kernels/activation.h"
#include "fovea/kernels/streaming.h"
#include "fovea/kernels/tile.h"

namespace fovea::kernels {

/// y = activation((x - mean) * scale + bias), with one of each per channel.
struct ChannelAffine {
  int64_t channels = 0;
  const float* mean = nullptr;
  const float* scale = nullptr;
  const float* bias = nullptr;
  Activation activation = Activation::none;
  bool has_large_maps = false;  ///< Those that are written are streamed.

  bool streams(const float* map) const { return has_large_maps && starts_line(map); }
  const float* to_fetch(const float* written) const { return streams(written) ? nullptr : written; }
};

/// Writes `sums` [3, channels]: x's first row, the sum of the differences from it, and that of
/// their squares. This keeps a large mean from drowning the variance in float32.
void sum_deviation_rows(const Tile& x, int64_t channels, float* sums);

/// `residual` is added before the activation, and the map `copy` gets y too. Both may be null.
void normalize_rows(const ChannelAffine& affine, const float* x, const float* residual,
                    const Tile& y, float* copy = nullptr);

/// The maps of sum_gradient_rows(). All but x may be null.
struct GradientMaps {
  const float* x = nullptr;
  const float* y = nullptr;       ///< A ReLU is read from it, or else worked out again.
  const float* addend = nullptr;  ///< More of y's gradient.
  float* g = nullptr;             ///< Gets the gradient before the activation. It may be `addend`.
};

/// Writes `sums` [2, channels]: those of g and of g * (x - mean).
void sum_gradient_rows(const ChannelAffine& affine, const GradientMaps& maps, const Tile& dy,
                       float* sums);

/// dx = scale * g + slope * (x - mean) + offset, where g is dy before the activation. `dx` may lie
/// in `dy`.
void input_gradient_rows(const ChannelAffine& affine, const float* slope, const float* offset,
                         const float* x, const float* dy, const Tile& dx);

}  // namespace fovea::kernels
