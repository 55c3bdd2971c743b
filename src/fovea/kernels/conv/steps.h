// The steps that convolutions are made of. They are the only part that is compiled once for each
// instruction set; blocking and threading are ordinary code that calls them through ConvSteps.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "fovea/kernels/conv/problem.h"

namespace fovea::kernels {

constexpr int64_t kLineFloats = 16;  ///< In a cache line.

constexpr int64_t parts_of(int64_t total, int64_t size) { return (total + size - 1) / size; }

struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  /// Consecutive pieces of `length`, of which the last may be shorter.
  Range piece(int64_t index, int64_t length) const {
    return {begin + index * length, std::min(end, begin + (index + 1) * length)};
  }
  /// One of `count` pieces of nearly equal length.
  Range share(int64_t index, int64_t count) const {
    return {begin + size() * index / count, begin + size() * (index + 1) / count};
  }
};

/// A matrix whose columns are cut into panels, each two vectors wide. With that width P, element
/// (row, column) is data[column / P * panel_stride + row * P + column % P].
struct Panels {
  float* data = nullptr;
  int64_t panel_stride = 0;
};

/// One matrix for each point of a Winograd tile.
struct Planes {
  float* data = nullptr;
  int64_t panel_stride = 0;
  int64_t plane_stride = 0;

  Panels operator[](int64_t plane) const { return {data + plane * plane_stride, panel_stride}; }
  Planes offset(int64_t floats) const { return {data + floats, panel_stride, plane_stride}; }
};

/// Memory that will be needed next. A product fetches it bit by bit while it computes.
struct Upcoming {
  const float* data = nullptr;
  int64_t floats = 0;
};

/// c[rows, columns] = a b, or c += a b. Whole panels of b are read and of c written.
struct Product {
  Panels a;  ///< [rows, depth], or [depth, rows] for multiply_transposed.
  Panels b;  ///< [depth, columns]
  Panels c;
  int64_t rows = 0;
  int64_t depth = 0;
  int64_t columns = 0;
  bool accumulate = false;
  std::array<Upcoming, 3> upcoming;
};

/// Images cut into square tiles, which are numbered row by row through the batch.
struct TileGrid {
  int64_t height = 0;
  int64_t width = 0;
  int64_t down = 0;
  int64_t across = 0;
};

struct ImageSource {
  const float* data = nullptr;
  int64_t channels = 0;
  const float* zeros = nullptr;        ///< A pixel of them, which stands in for the padding.
  const float* relu_result = nullptr;  ///< If given, data counts as 0 wherever this is 0.
  float* tile_sums = nullptr;          ///< If given, receives [tiles of the batch, channels].
};

struct ImageTarget {
  float* data = nullptr;
  int64_t channels = 0;
  ConvEpilogue epilogue;
};

/// Part of a weight tensor with `in` input channels.
struct WeightBlock {
  int64_t in = 0;
  Range outputs;
  Range inputs;
};

/// In Lavin and Gray's notation, y = At [(G w Gt) * (Bt x B)] A. Row 0 and column 0 of the planes
/// stand for the start of the given ranges.
struct WinogradSteps {
  int64_t tile = 0;
  int64_t planes = 0;
  /// Bt x B of each tile with its border, as [tiles, channels].
  void (*spread_patches)(const ImageSource&, const TileGrid&, Range tiles, const Planes&);
  /// A x At of each tile, as [tiles, channels].
  void (*spread_tiles)(const ImageSource&, const TileGrid&, Range tiles, Range channels,
                       const Planes&);
  /// At m A of [tiles, channels], then the epilogue.
  void (*gather_tiles)(const Planes&, const TileGrid&, Range tiles, Range channels,
                       const ImageTarget&);
  /// G w Gt, as [inputs, outputs].
  void (*spread_weights)(const float* weight, const WeightBlock&, const Planes&);
  /// G w Gt of the kernel turned by 180 degrees, as [outputs, inputs].
  void (*spread_turned_weights)(const float* weight, const WeightBlock&, const Planes&);
  /// The transpose of spread_turned_weights, times `scale`.
  void (*gather_turned_weights)(const Planes&, const WeightBlock&, float scale, bool accumulate,
                                float* weight_grad);
};

struct ConvSteps {
  int64_t panel = 0;       ///< Floats across a panel.
  int64_t block_rows = 0;  ///< Rows of a product that are held in registers together.
  void (*multiply)(const Product&);
  void (*multiply_transposed)(const Product&);
  WinogradSteps winograd2;
  WinogradSteps winograd4;
};

/// The steps for instruction_set().
const ConvSteps& conv_steps();

}  // namespace fovea::kernels
