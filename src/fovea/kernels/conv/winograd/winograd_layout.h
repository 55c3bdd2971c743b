// The tiles and planes of a Winograd pass, and their sizes.
#pragma once

#include <algorithm>
#include <cstdint>

#include "fovea/kernels/conv/steps.h"
#include "fovea/kernels/conv/winograd/winograd.h"
#include "fovea/kernels/threads.h"

namespace fovea::kernels {

/// The sizes of a Planes.
struct PlaneLayout {
  int64_t panel_stride = 0;
  int64_t plane_stride = 0;
  int64_t floats = 0;

  Planes at(float* data) const { return {{data, panel_stride}, plane_stride}; }
};

enum class Direction : uint8_t { forward, backward };

struct WinogradLayout {
  /// Going backward, patches come from y_grad and tiles lie on x.
  WinogradLayout(const ConvSteps& all_steps, const WinogradPlan& plan, const ConvShape& shape,
                 Direction direction)
      : steps(all_steps), winograd(chosen_steps(all_steps, plan, shape, direction)) {
    const Window on_x = {shape.height, shape.width, parts_of(shape.out_height(), plan.tile),
                         parts_of(shape.out_width(), plan.tile)};
    const Window on_y = {shape.out_height(), shape.out_width(), on_x.down, on_x.across};
    tile_window =
        sliding(direction == Direction::forward ? on_y : on_x, winograd.tile, winograd.tile, 0);
    patch_window = sliding(direction == Direction::forward ? on_x : on_y, winograd.patch,
                           winograd.step, winograd.border);
    tiles = {0, shape.batch * on_x.down * on_x.across};
  }

  static const WinogradSteps& chosen_steps(const ConvSteps& all, const WinogradPlan& plan,
                                           const ConvShape& shape, Direction direction) {
    if (shape.stride == 2) {
      return direction == Direction::forward ? all.strided_forward : all.strided_backward;
    }
    return *std::ranges::find(all.winograd, plan.tile, &WinogradSteps::tile);
  }

  static Window sliding(Window window, int64_t side, int64_t step, int64_t border) {
    window.rows = window.columns = side;
    window.stride = step;
    window.top = window.left = -border;
    return window;
  }

  int64_t plane_count() const { return winograd.points * winograd.points; }
  int64_t weight_plane_count() const { return winograd.weight_points * winograd.weight_points; }

  /// The plane of the weights that goes with a plane of the tiles.
  int64_t weight_plane(int64_t plane) const {
    const int64_t last = winograd.weight_points - 1;
    return std::min(plane / winograd.points, last) * winograd.weight_points +
           std::min(plane % winograd.points, last);
  }

  /// Whether an earlier plane has the same plane of the weights.
  bool repeats_weights(int64_t plane) const {
    return std::max(plane / winograd.points, plane % winograd.points) >= winograd.weight_points;
  }

  bool rounds_operands() const { return steps.arithmetic == Arithmetic::int16; }

  /// What round_planes() makes of `all`.
  Planes as_rounded(const Planes& all, int64_t depth) const {
    if (!steps.rounds(depth)) {
      return all;
    }
    return {{all.data, rounded_column_rows(depth) * steps.panel, Panels::Form::rounded_columns},
            all.plane_stride};
  }

  /// Rounds some planes [depth, columns] in place, if the products want that.
  Planes round_planes(const Planes& all, Range some, int64_t depth, int64_t columns) const {
    const Planes rounded = as_rounded(all, depth);
    for (int64_t plane = some.begin; plane < some.end; ++plane) {
      steps.round_columns(all[plane], depth, columns, rounded[plane]);
    }
    return rounded;
  }

  /// The same for all planes of the weights, on all threads.
  Planes round_weights(const Planes& all, int64_t depth, int64_t columns) const {
    run_tasks(rounds_operands() ? weight_plane_count() : 0,
              [&](int64_t plane, int) { round_planes(all, {plane, plane + 1}, depth, columns); });
    return as_rounded(all, depth);
  }

  PlaneLayout planes(int64_t rows, int64_t columns) const {
    return squared(winograd.points, rows, columns);
  }
  PlaneLayout weight_planes(int64_t rows, int64_t columns) const {
    return squared(winograd.weight_points, rows, columns);
  }

  /// Planes lie an odd number of cache lines apart, so that they fall into different cache sets.
  static int64_t plane_stride_for(int64_t floats) {
    return (parts_of(floats, kLineFloats) | 1) * kLineFloats;
  }

  PlaneLayout squared(int64_t points, int64_t rows, int64_t columns) const {
    const int64_t panel_stride = rows * steps.panel;
    const int64_t plane_stride = plane_stride_for(parts_of(columns, steps.panel) * panel_stride);
    return {panel_stride, plane_stride, points * points * plane_stride};
  }

  /// The part of `whole` from a column on, which starts a panel.
  Planes from_column(const Planes& whole, int64_t column) const {
    return whole.from(steps.panel, 0, column);
  }
  Planes from_row(const Planes& whole, int64_t row) const {
    return whole.from(steps.panel, row, 0);
  }

  const ConvSteps& steps;
  const WinogradSteps& winograd;
  Window tile_window;
  Window patch_window;
  Range tiles;
};

}  // namespace fovea::kernels
