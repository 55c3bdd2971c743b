// The steps that convolutions are made of. They are the only part that is compiled once for each
// instruction set; blocking and threading are ordinary code that calls them through ConvSteps.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "fovea/kernels/arithmetic.h"
#include "fovea/kernels/conv/problem.h"
#include "fovea/kernels/range.h"
#include "fovea/kernels/streaming.h"

namespace fovea::kernels {

constexpr int64_t kLineFloats = 16;         ///< In a cache line.
constexpr int64_t kMostPatchColumns = 256;  ///< In one call of pack_patches.

/// In 16-bit products, each run of this many values along the summed axis has a scale of its own.
constexpr int64_t kRoundedDepth = 64;
/// Shallower products stay in float32, as rounding would cost more than it saves.
constexpr int64_t kShallowestRounded = 28;

/// The rows that a panel in the form `rounded_columns` takes.
constexpr int64_t rounded_column_rows(int64_t depth) {
  return parts_of(depth, 2) + parts_of(depth, kRoundedDepth);
}

/// A matrix whose columns are cut into panels, each two vectors wide. With that width P, element
/// (row, column) is data[column / P * panel_stride + row * P + column % P].
struct Panels {
  /// The rounded forms are those of rounding-inl.h, and only products can read them.
  enum class Form : uint8_t { floats, rounded_rows, rounded_columns };

  float* data = nullptr;
  int64_t panel_stride = 0;
  Form form = Form::floats;
  float* row_scales = nullptr;

  /// The part from a row on, and from a column that starts a panel of this `width`. A rounded
  /// matrix can be cut along the summed axis only at multiples of kRoundedDepth.
  Panels from(int64_t width, int64_t row, int64_t column) const {
    if (form == Form::rounded_rows) {
      const int64_t run = column / kRoundedDepth * panel_stride;
      return {data + run + row * (kRoundedDepth / 2), panel_stride, form, row_scales + run + row};
    }
    const int64_t stored_row = form == Form::floats ? row : row / 2 + row / kRoundedDepth;
    return {data + column / width * panel_stride + stored_row * width, panel_stride, form};
  }
};

/// Room for a matrix in the form `rounded_rows`.
struct RoundedRowsLayout {
  RoundedRowsLayout(int64_t most_rows, int64_t depth)
      : values(most_rows * (kRoundedDepth / 2)),
        run_stride(values + parts_of(most_rows, kLineFloats) * kLineFloats),
        floats(parts_of(depth, kRoundedDepth) * run_stride) {}

  Panels at(float* data) const {
    return {data, run_stride, Panels::Form::rounded_rows, data + values};
  }

  int64_t values;
  int64_t run_stride;
  int64_t floats;
};

/// One matrix for each point of a Winograd tile.
struct Planes : Panels {
  int64_t plane_stride = 0;

  Panels operator[](int64_t plane) const {
    const int64_t start = plane * plane_stride;
    return {data + start, panel_stride, form, row_scales == nullptr ? nullptr : row_scales + start};
  }
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): the same, with the wider type.
  Planes from(int64_t width, int64_t row, int64_t column) const {
    return {Panels::from(width, row, column), plane_stride};
  }
};

class Lookahead;

/// c[rows, columns] = a b, or c += a b. Whole panels of b are read and of c written. A 16-bit
/// product rounds an operand that is not rounded yet, so round first what several of them read.
struct Product {
  Panels a;  ///< [rows, depth], or [depth, rows] for multiply_transposed.
  Panels b;  ///< [depth, columns]
  Panels c;
  int64_t rows = 0;
  int64_t depth = 0;
  int64_t columns = 0;
  bool accumulate = false;
  std::array<Lookahead*, 2> lookaheads = {};  ///< Fetched from while it computes.
};

/// A window that slides over each image of a batch. Its positions are numbered row by row through
/// the batch. Winograd tiles are such positions too.
struct Window {
  int64_t height = 1;  ///< Of the image.
  int64_t width = 1;
  int64_t down = 1;  ///< Positions on one image.
  int64_t across = 1;
  int64_t stride = 1;
  int64_t top = 0;  ///< The corner at the first position.
  int64_t left = 0;
  int64_t rows = 1;  ///< Of the window.
  int64_t columns = 1;
};

/// Walks through the positions of a window.
struct WindowCursor {
  WindowCursor(const Window& sliding, int64_t position)
      : window(sliding),
        sample(position / (window.down * window.across)),
        row(position / window.across % window.down),
        column(position % window.across) {}

  void advance() {
    if (++column == window.across) {
      column = 0;
      if (++row == window.down) {
        row = 0;
        ++sample;
      }
    }
  }

  int64_t top() const { return row * window.stride + window.top; }
  int64_t left() const { return column * window.stride + window.left; }
  /// The number of the pixel at the window's corner, which may lie outside the image.
  int64_t corner() const { return (sample * window.height + top()) * window.width + left(); }
  /// The rows and columns of the window that lie on the image.
  Range rows() const { return Range{-top(), window.height - top()}.within({0, window.rows}); }
  Range columns() const {
    return Range{-left(), window.width - left()}.within({0, window.columns});
  }

  Window window;
  int64_t sample;
  int64_t row;
  int64_t column;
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
  bool streams = false;

  /// The map, unless its lines are never read.
  const float* to_fetch() const { return streams ? nullptr : data; }
};

inline ImageTarget whole_map(float* data, int64_t pixels, int64_t channels,
                             const ConvEpilogue& epilogue) {
  return {data, channels, epilogue, is_streamed(data, pixels, channels)};
}

/// Part of a weight tensor with `in` input channels.
struct WeightBlock {
  int64_t in = 0;
  Range outputs;
  Range inputs;
};

/// In Lavin and Gray's notation, y = At [(G w Gt) * (Bt x B)] A. Row 0 and column 0 of the planes
/// stand for the start of the given ranges.
struct WinogradSteps {
  int64_t tile = 0;           ///< Pixels along the side of a result's tile.
  int64_t patch = 0;          ///< Pixels along the side of the patch that it is made from.
  int64_t step = 0;           ///< From one patch to the next.
  int64_t border = 0;         ///< By which the first patch starts before the image.
  int64_t points = 0;         ///< Their square is the number of planes.
  int64_t weight_points = 0;  ///< If fewer, the last serves the remaining points too.
  /// Bt x B of each patch, as [tiles, channels].
  void (*spread_patches)(const ImageSource&, const Window&, Range tiles, Range channels,
                         const Planes&);
  /// A x At of each tile, as [tiles, channels].
  void (*spread_tiles)(const ImageSource&, const Window&, Range tiles, Range channels,
                       const Planes&);
  /// At m A of [tiles, channels], then the epilogue.
  void (*gather_tiles)(const Planes&, const Window&, Range tiles, Range channels,
                       const ImageTarget&);
  /// G w Gt, as [inputs, outputs].
  void (*spread_weights)(const float* weight, const WeightBlock&, const Planes&);
  /// G w Gt of the kernel turned by 180 degrees, as [outputs, inputs].
  void (*spread_turned_weights)(const float* weight, const WeightBlock&, const Planes&);
  /// The transpose of spread_turned_weights, times `scale`.
  void (*gather_turned_weights)(const Planes&, const WeightBlock&, float scale, bool accumulate,
                                float* weight_grad);
};

/// Some channels of the pixels of one slice of a volume. With a pitch of 0, one pixel stands for
/// all.
struct SliceView {
  float* data = nullptr;
  int64_t pitch = 0;
  bool streams = false;  ///< When it is written.
};

/// to = matrix * from + bias, for each pixel and channel.
struct SliceMix {
  static constexpr size_t kMostSlices = 8;

  std::array<SliceView, kMostSlices> from;
  std::array<SliceView, kMostSlices> to;
  Range pixels;
  int64_t channels = 0;
  const float* bias = nullptr;  ///< [channels], or null.
};

/// The matrices of WinogradSteps, applied along the depth of a volume.
struct DepthSteps {
  using Step = void (*)(const SliceMix&);

  int64_t tile = 0;
  Step bt, at, a, g, gt;
};

struct ConvSteps {
  int64_t panel = 0;  ///< Floats across a panel.
  Arithmetic arithmetic = Arithmetic::float32;
  const ConvSteps* in_float32 = nullptr;  ///< If these are not.
  void (*multiply)(const Product&);
  void (*multiply_transposed)(const Product&);
  /// [rows, depth] as the `a` of multiply. That is `from` itself in float32 or if it is shallow,
  /// and else `room`, which comes from a RoundedRowsLayout.
  Panels (*round_rows)(const Panels& from, int64_t rows, int64_t depth, const Panels& room);
  /// [depth, columns] as any other operand, likewise. `room` may be `from`, and its panels have
  /// space for rounded_column_rows(depth).
  Panels (*round_columns)(const Panels& from, int64_t depth, int64_t columns, const Panels& room);
  /// Rounds one block of a larger matrix into that matrix's two forms, or into the one that has
  /// data. Null in float32.
  void (*round_block)(const Panels& from, int64_t rows, int64_t columns, const Panels& by_rows,
                      const Panels& by_columns);
  /// Works on one vector of `values` as fast as the processor can, and gives the operations done.
  int64_t (*multiply_in_registers)(int64_t rounds, float* values);
  /// The given columns of the matrix [positions, window rows * window columns * channels].
  void (*pack_patches)(const float* image, int64_t channels, const Window&, Range positions,
                       Range columns, const Panels&);
  /// Writes [positions, channels] to the pixels at the window's corner, through the epilogue.
  void (*unpack_pixels)(const Panels&, const Window&, Range positions, Range channels,
                        const ImageTarget&);
  /// Writes `columns` rows of one panel, whose lanes are the `rows` rows of `from`, then zeros.
  void (*transpose_into_panel)(const float* from, int64_t stride, int64_t rows, int64_t columns,
                               float* panel);
  std::array<WinogradSteps, 5> winograd;  ///< For tiles of 2, 4, 5, 6 and 7.
  WinogradSteps strided_forward;
  WinogradSteps strided_backward;
  /// The first of `to` is the sum of `count` slices of `from`, and may be one of them.
  void (*add_slices)(const SliceMix&, int64_t count);
  std::array<DepthSteps, 3> along_depth;  ///< For tiles of 2, 4 and 5.

  bool rounds(int64_t depth) const {
    return arithmetic == Arithmetic::int16 && depth >= kShallowestRounded;
  }
  /// What round_columns() makes of `panels` in place.
  Panels as_rounded(Panels panels, int64_t depth) const {
    panels.form = rounds(depth) ? Panels::Form::rounded_columns : panels.form;
    return panels;
  }
};

}  // namespace fovea::kernels
