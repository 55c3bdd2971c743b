// 1x1 convolutions and linear layers: y[rows, out] = x[rows, in] w^T, with w as [out, in]. Hooks
// make the operands and see the results tile by tile, in cache, so that neighbouring layers need no
// pass over memory of their own. Results do not depend on the number of threads.
#pragma once

#include <array>
#include <cstdint>
#include <functional>

#include "fovea/kernels/arithmetic.h"
#include "fovea/kernels/conv/convolution.h"
#include "fovea/kernels/tile.h"

namespace fovea::kernels {

/// A hook's tile starts at a multiple of this, and has as many rows unless the map ends. So sums
/// kept for each `tile.rows.begin / kTileRows` depend only on the shape. It is at most two vectors
/// wide, and starts at a multiple of that.
constexpr int64_t kTileRows = 64;

/// Maps of the same shape as the one that a hook stands for, which it reads or writes at its tile.
/// The products fetch them ahead.
using TouchedMaps = std::array<const float*, 4>;

/// An operand: `data`, or else what `make` writes into each tile. Like a sink, `make` runs on any
/// thread, and must not throw. A tile may be asked for several times, even at once; `first` is true
/// for exactly one of them.
struct TileSource {
  const float* data = nullptr;
  std::function<void(const Tile&, bool first)> make;
  TouchedMaps touches = {};
};

/// Is given each tile of the bare product once, before the epilogue, and may change it.
struct TileSink {
  std::function<void(const Tile&)> take;
  TouchedMaps touches = {};
};

struct PointwiseShape {
  int64_t rows = 0;
  int64_t in = 0;
  int64_t out = 0;
};

struct PointwiseForward {
  PointwiseShape shape;
  Arithmetic arithmetic = Arithmetic::float32;
  TileSource x;
  const float* weight = nullptr;
  float* prepared = nullptr;  ///< Null, or from prepare_pointwise_weights(). It is only read.
  TileSink sink;
  ConvEpilogue epilogue;
  int64_t sample_rows = 0;  ///< Needed with `epilogue.sample_bias`.
  float* y = nullptr;       ///< Null if the sink stores what is wanted.
};

/// Gradients that are null are not computed, and the others are overwritten. That of x is computed
/// for a sink too.
struct PointwiseBackward {
  PointwiseShape shape;
  Arithmetic arithmetic = Arithmetic::float32;
  TileSource x;  ///< Only read for `weight_grad`.
  const float* weight = nullptr;
  TileSource y_grad;
  float scale = 1;                ///< Of all three gradients. The sink comes before it.
  TileSink sink;                  ///< Of x's gradient.
  const float* addend = nullptr;  ///< Added to x's gradient last. It may be `x_grad`.
  float* x_grad = nullptr;
  float* weight_grad = nullptr;
  float* bias_grad = nullptr;
};

/// These two ignore `shape.rows`.
PreparedWeights prepared_pointwise_weights(const PointwiseShape& shape, Arithmetic arithmetic);
void prepare_pointwise_weights(const PointwiseShape& shape, Arithmetic arithmetic,
                               const float* weight, float* prepared);

/// Both take this thread's Workspace, and count their products.
void pointwise_forward(const PointwiseForward& pass);
void pointwise_backward(const PointwiseBackward& pass);

}  // namespace fovea::kernels
