// What the forward and backward Winograd passes share: tiles, planes and their sizes.
#pragma once

#include <algorithm>
#include <cstdint>

#include "fovea/kernels/conv/steps.h"
#include "fovea/kernels/conv/winograd.h"
#include "fovea/kernels/threads.h"

namespace fovea::kernels {

/// The sizes of a Planes.
struct PlaneLayout {
  int64_t panel_stride = 0;
  int64_t plane_stride = 0;
  int64_t floats = 0;

  Planes at(float* data) const { return {data, panel_stride, plane_stride}; }
};

inline Window window_with_border(const ConvShape& shape, int64_t tile, int64_t border) {
  return {.height = shape.height,
          .width = shape.width,
          .down = parts_of(shape.height, tile),
          .across = parts_of(shape.width, tile),
          .stride = tile,
          .top = -border,
          .left = -border,
          .rows = tile + 2 * border,
          .columns = tile + 2 * border};
}

struct WinogradLayout {
  WinogradLayout(const ConvSteps& all_steps, const WinogradPlan& plan, const ConvShape& shape)
      : steps(all_steps),
        winograd(*std::ranges::find(steps.winograd, plan.tile, &WinogradSteps::tile)),
        tile_window(window_with_border(shape, plan.tile, 0)),
        patch_window(window_with_border(shape, plan.tile, 1)),
        tiles{0, shape.batch * tile_window.down * tile_window.across} {}

  /// Planes lie an odd number of cache lines apart, so that they fall into different cache sets.
  PlaneLayout planes(int64_t rows, int64_t columns) const {
    const int64_t panel_stride = rows * steps.panel;
    const int64_t lines = parts_of(parts_of(columns, steps.panel) * panel_stride, kLineFloats) | 1;
    return {panel_stride, lines * kLineFloats, winograd.planes * lines * kLineFloats};
  }

  /// The part of `whole` from a column on, which starts a panel.
  Planes from_column(const Planes& whole, int64_t column) const {
    return whole.offset(column / steps.panel * whole.panel_stride);
  }
  Planes from_row(const Planes& whole, int64_t row) const {
    return whole.offset(row * steps.panel);
  }

  /// For a pass by channels: the number of batches of tiles that are transformed together.
  int64_t rounds(int64_t channels) const {
    constexpr int64_t kRoundFloats = 5'000'000;
    return parts_of(tiles.size(),
                    std::clamp<int64_t>(kRoundFloats / (winograd.planes * channels), 48, 256));
  }

  /// For a pass by channels: how many of `channels` a task takes. Results do not depend on it.
  int64_t slice(int64_t channels, int64_t most) const {
    const int64_t for_each_task = channels / (2 * thread_count()) / steps.panel * steps.panel;
    return std::clamp(for_each_task, steps.panel, most);
  }

  /// spread_patches() on all threads.
  void spread_patches_together(const ImageSource& source, Range round, const Planes& target) const {
    constexpr int64_t kTaskTiles = 4;
    run_tasks(parts_of(round.size(), kTaskTiles), [&](int64_t task, int) {
      winograd.spread_patches(source, patch_window, round.piece(task, kTaskTiles),
                              from_row(target, task * kTaskTiles));
    });
  }

  const ConvSteps& steps;
  const WinogradSteps& winograd;
  Window tile_window;
  Window patch_window;
  Range tiles;
};

}  // namespace fovea::kernels
