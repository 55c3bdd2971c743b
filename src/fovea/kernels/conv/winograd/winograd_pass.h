// What the forward and backward Winograd passes share at run time: scratch planes, and the way in
// which a pass by channels is cut into tasks.
#pragma once

#include <algorithm>
#include <cstdint>

#include "fovea/kernels/conv/lookahead.h"
#include "fovea/kernels/conv/winograd/winograd_layout.h"
#include "fovea/kernels/conv/workspace.h"
#include "fovea/kernels/threads.h"

namespace fovea::kernels {

/// Separate planes for each thread of run_tasks().
class PerThreadPlanes {
 public:
  PerThreadPlanes(Workspace& workspace, const PlaneLayout& layout)
      : layout_(layout), floats_(workspace, layout.floats) {}

  Planes operator[](int thread) const { return layout_.at(floats_[thread]); }

 private:
  PlaneLayout layout_;
  PerThread floats_;
};

class WinogradPass : protected WinogradLayout {
 protected:
  WinogradPass(const ConvSteps& all_steps, const WinogradPlan& plan, const ConvShape& shape,
               Direction direction, Workspace& scratch)
      : WinogradLayout(all_steps, plan, shape, direction),
        in(shape.in),
        out(shape.out),
        workspace(scratch) {}

  /// The most tiles that a pass by channels transforms together.
  int64_t round_tiles(const ImageSource& source) const {
    return parts_of(tiles.size(), rounds(source));
  }

  /// Round by round, transforms patches of `source` on all threads, and then calls
  /// work(round, slice, patches, thread) for slices of `channels`, none wider than `widest`.
  /// Results do not depend on the slices.
  template <typename Work>
  void for_slices(const ImageSource& source, int64_t channels, int64_t widest,
                  const Work& work) const {
    constexpr int64_t kTaskTiles = 4;
    const PlaneLayout layout = planes(round_tiles(source), source.channels);
    const Planes patches = layout.at(workspace.take(layout.floats));
    const int64_t fair_share = channels / (2 * thread_count()) / steps.panel * steps.panel;
    const int64_t width = std::clamp(fair_share, steps.panel, widest);
    for (int64_t index = 0; index < rounds(source); ++index) {
      const Range round = tiles.share(index, rounds(source));
      run_tasks(parts_of(round.size(), kTaskTiles), [&](int64_t task, int) {
        winograd.spread_patches(source, patch_window, round.piece(task, kTaskTiles),
                                from_row(patches, task * kTaskTiles));
      });
      run_tasks(parts_of(channels, width), [&](int64_t task, int thread) {
        work(round, Range{0, channels}.piece(task, width), patches, thread);
      });
    }
  }

  /// Adds the first `columns` of a plane, if there is such a plane. Planes that outgrow the core's
  /// own caches would otherwise halve the speed of the product that reads them.
  void look_ahead_to(Lookahead& lookahead, const Planes& all, int64_t plane,
                     int64_t columns) const {
    constexpr int64_t kNearFloats = 65536;
    if (plane < plane_count() && plane_count() * all.plane_stride > kNearFloats) {
      lookahead.add(all[plane].data, parts_of(columns, steps.panel) * all.panel_stride);
    }
  }

  int64_t in;
  int64_t out;
  Workspace& workspace;

 private:
  int64_t rounds(const ImageSource& source) const {
    constexpr int64_t kRoundFloats = 5'000'000;
    const int64_t fitting = kRoundFloats / (plane_count() * source.channels);
    return parts_of(tiles.size(), std::clamp<int64_t>(fitting, 48, 256));
  }
};

}  // namespace fovea::kernels
