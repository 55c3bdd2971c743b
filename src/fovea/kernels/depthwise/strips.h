// The vector loops of depthwise.cpp. A strip is one vector of channels over some rows of an image.
// Each row that the window slides over is copied once, to a line in a small ring: there its pixels
// are neighbours, have passed their norm, and have zeros on both sides.
#pragma once

#include <array>
#include <cstdint>

#include "fovea/kernels/depthwise/depthwise.h"
#include "fovea/kernels/range.h"

namespace fovea::kernels {

/// The most taps of a row, and the most pixels, that are held in registers.
constexpr int64_t kMostTaps = 7;
constexpr int64_t kMostBlock = 8;

/// Floats in a vector of instruction_set().
int64_t strip_lanes();

/// How the taps of one row of the kernel slide along a line. Pixel i of the result is the sum of
///   weight[first_tap + t * tap_step] * line[first_column + i * step + t]
/// over t below runs * taps.
struct RowTaps {
  int64_t first_column = 0;
  int64_t step = 1;
  int64_t first_tap = 0;
  int64_t tap_step = 1;
  int64_t runs = 0;
  int64_t taps = 1;
  /// The result has whole blocks, each of kMostBlock pixels or one fewer.
  int64_t blocks = 0;
  int64_t block = kMostBlock;
};

/// What all strips of a pass share.
struct StripPlan {
  ConvShape shape;
  int64_t out_height = 0;
  int64_t out_width = 0;
  int64_t line_floats = 0;
  int64_t ring_lines = 0;  ///< A power of two.
  /// The input's gradient has one for each phase of the stride. The result has only the first.
  std::array<RowTaps, 2> phases;
};

/// Walks, in the order of memory, through the pixels that the next rows will touch. A strip takes
/// one step for each vector that it moves, so they arrive while it computes.
struct Ahead {
  const float* at = nullptr;
  int64_t left = 0;     ///< Vectors until the gap.
  int64_t vectors = 0;  ///< Between two gaps.
  int64_t gap = 0;      ///< The floats of the channels that other tasks take.
};

/// The strip's own channels of x, from the first row that it touches.
struct StripPixels {
  const float* data = nullptr;
  int64_t stride = 0;
};

struct Strip {
  int64_t image = 0;
  Range channels;
  /// The rows to compute: the result's, or the input's going backwards.
  Range rows;
  /// Rows of the other map before this one are in the ring already, or are not needed.
  int64_t first_fresh = 0;
  /// All rows of this image that the task computes.
  Range band;
  StripPixels x;
  float* x_grad = nullptr;        ///< Laid out like x, and may be x.
  bool streams = false;           ///< y, or x_grad.
  const float* weight = nullptr;  ///< [k * k, lanes]
  float* ring = nullptr;          ///< Starts at the first line's first pixel.
  float* lines = nullptr;         ///< Two more.
  /// Forwards [3, lanes]: the band's first result, and the sums of the differences from it and of
  /// their squares. Backwards [k * k + 3, lanes]: the gradients of the weights and the bias, then
  /// `before_sums`. Both start as zeros.
  float* sums = nullptr;
  /// For x, y, y's gradient and x's.
  std::array<Ahead, 4> ahead;
};

/// The rows of x that this row of the result reads.
inline Range rows_under(const StripPlan& plan, int64_t row) {
  const int64_t top = row * plan.shape.stride - plan.shape.padding;
  return Range{top, top + plan.shape.kernel}.within({0, plan.shape.height});
}

/// The rows of the result that read this row of x.
inline Range rows_over(const StripPlan& plan, int64_t row) {
  const int64_t halve = plan.shape.stride - 1;
  const int64_t padded = row + plan.shape.padding;
  return Range{((padded - plan.shape.kernel) >> halve) + 1, (padded >> halve) + 1}.within(
      {0, plan.out_height});
}

/// Both move `strip.ahead` on.
void forward_strip(const StripPlan& plan, const DepthwiseForward& pass, Strip& strip);
void backward_strip(const StripPlan& plan, const DepthwiseBackward& pass, Strip& strip);

}  // namespace fovea::kernels
