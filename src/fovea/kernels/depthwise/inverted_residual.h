// EfficientNet's block, fused so that its wide maps are seldom touched:
//   wide = SiLU(norm(expand(x)));  filtered = SiLU(norm(depthwise(wide)))
//   y = norm(project(filtered * gate)) + x
// Maps are [N, H, W, C]. Results do not depend on the number of threads.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "fovea/kernels/arithmetic.h"
#include "fovea/kernels/conv/problem.h"
#include "fovea/kernels/depthwise/expanded_norm.h"
#include "fovea/kernels/depthwise/gate.h"
#include "fovea/kernels/norm/norm.h"

namespace fovea::kernels {

struct BlockShape {
  int64_t in = 0;
  ConvShape depthwise;
  int64_t hidden = 0;  ///< Of the gate.
  int64_t out = 0;
  /// If not, x is the wide map before its norm.
  bool expands = false;
  bool adds_input = false;  ///< Only if it expands.

  int64_t wide() const { return depthwise.in; }
  int64_t in_rows() const { return depthwise.batch * depthwise.height * depthwise.width; }
  int64_t out_pixels() const { return depthwise.out_height() * depthwise.out_width(); }
  int64_t out_rows() const { return depthwise.batch * out_pixels(); }
  GateShape gate() const { return {depthwise.batch, out_pixels(), wide(), hidden}; }

  /// From few channels, making the wide map twice costs less than taking it to memory and back.
  bool stores_expansion() const { return expands && in >= 64; }
};

/// Also their gradients, which may be null.
struct BlockWeights {
  float* expand = nullptr;     ///< [wide, in]
  float* depthwise = nullptr;  ///< [wide, k, k]
  float* project = nullptr;    ///< [out, wide]
  GateWeights gate;
};

struct Block {
  BlockShape shape;
  Arithmetic arithmetic = Arithmetic::float32;
  BlockWeights weights;
  /// The forward pass writes the statistics of those that are `measured`.
  std::array<Norm, 3> norms;
  const float* x = nullptr;
};

/// What the backward pass needs. The three maps are the convolutions' bare results.
struct BlockMaps {
  float* expanded = nullptr;  ///< Only with stores_expansion().
  float* filtered = nullptr;
  float* projected = nullptr;
};

struct BlockState {
  Gates gates;
  std::optional<ExpandedMoments> moments;
};

BlockState block_forward(const Block& block, const BlockMaps& maps, float* y);

/// From prepare_pointwise_weights() for float32, or null.
struct PreparedBlock {
  float* expand = nullptr;
  float* project = nullptr;
};

/// Measures nothing, and leaves out the last norm: it is folded into the projection and `bias`.
/// `filtered` is scratch memory.
void block_predict(const Block& block, const PreparedBlock& prepared, const float* bias,
                   float* filtered, float* y);

struct BlockGradients {
  const float* y = nullptr;
  /// May be null only with stores_expansion().
  float* x = nullptr;
  BlockWeights weights;
  std::array<float*, 3> norm_weights = {};
  std::array<float*, 3> norm_biases = {};
  /// Scratch memory like the maps of the same names.
  float* expanded = nullptr;
  float* filtered = nullptr;
};

void block_backward(const Block& block, const BlockMaps& maps, const BlockState& state,
                    const BlockGradients& gradients);

}  // namespace fovea::kernels
