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

/// One image, or two whose channels follow each other. The second then starts a panel.
template <typename Image>
struct Joined {
  Image first;
  Image second;

  int64_t channels() const { return first.channels + second.channels; }

  /// Calls body(image, its channels, how many of `wanted` precede them) where there are any.
  template <typename Body>
  void for_parts(Range wanted, const Body& body) const {
    if (wanted.begin < first.channels) {
      body(first, wanted.within({0, first.channels}), 0);
    }
    if (const Range rest = wanted.within({first.channels, channels()}); rest.size() > 0) {
      body(second, Range{rest.begin - first.channels, rest.end - first.channels},
           rest.begin - wanted.begin);
    }
  }
};

/// Transformed patches [tiles, channels], for products that sum over one axis or the other.
struct PatchOperands {
  Planes over_channels;
  Planes over_tiles;
};

class WinogradPass : protected WinogradLayout {
 protected:
  WinogradPass(const ConvSteps& all_steps, const WinogradPlan& plan, const ConvShape& shape,
               Direction direction, Workspace& scratch)
      : WinogradLayout(all_steps, plan, shape, direction),
        in(shape.in),
        out(shape.out),
        workspace(scratch),
        zeros(workspace.zeros(std::max(in, out))) {}

  Joined<ImageSource> input(const ConvShape& shape, const float* x, const float* more) const {
    return {{x, in - shape.more_in, zeros}, {more, shape.more_in, zeros}};
  }

  void spread_patches(const Joined<ImageSource>& source, Range some, Range channels,
                      const Planes& to) const {
    source.for_parts(channels, [&](const ImageSource& image, Range own, int64_t column) {
      winograd.spread_patches(image, patch_window, some, own, from_column(to, column));
    });
  }

  /// The most tiles that a pass by channels transforms together.
  int64_t round_tiles(int64_t channels) const { return parts_of(tiles.size(), rounds(channels)); }

  /// Round by round, transforms patches of `source` on all threads, and then calls
  /// work(round, slice, patches, thread) for slices of `channels`, none wider than `widest`.
  /// Results do not depend on the slices.
  template <typename Work>
  void for_slices(const Joined<ImageSource>& source, bool sums_over_tiles, int64_t channels,
                  int64_t widest, const Work& work) const {
    const PatchOperands patches = room_for_patches(source.channels(), sums_over_tiles);
    const PerThreadPlanes blocks(
        workspace, rounds_operands() ? planes(kRoundedDepth, kRoundedDepth) : PlaneLayout{});
    const int64_t fair_share = channels / (2 * thread_count()) / steps.panel * steps.panel;
    const int64_t width = std::clamp(fair_share, steps.panel, widest);
    for (int64_t index = 0; index < rounds(source.channels()); ++index) {
      const Range round = tiles.share(index, rounds(source.channels()));
      if (rounds_operands()) {
        spread_and_round(source, round, blocks, patches);
      } else {
        constexpr int64_t kTaskTiles = 4;
        run_tasks(parts_of(round.size(), kTaskTiles), [&](int64_t task, int) {
          spread_patches(source, round.piece(task, kTaskTiles), {0, source.channels()},
                         from_row(patches.over_channels, task * kTaskTiles));
        });
      }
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
      const int64_t width = all.form == Panels::Form::rounded_rows ? kRoundedDepth : steps.panel;
      lookahead.add(all[plane].data, parts_of(columns, width) * all.panel_stride);
    }
  }

  int64_t in;
  int64_t out;
  Workspace& workspace;
  const float* zeros;

 private:
  int64_t rounds(int64_t channels) const {
    constexpr int64_t kRoundFloats = 5'000'000;
    const int64_t fitting = kRoundFloats / (plane_count() * channels);
    return parts_of(tiles.size(), std::clamp<int64_t>(fitting, 48, 256));
  }

  PatchOperands room_for_patches(int64_t channels, bool sums_over_tiles) const {
    const int64_t rows = round_tiles(channels);
    if (!rounds_operands()) {
      const PlaneLayout layout = planes(rows, channels);
      const Planes both = layout.at(workspace.take(layout.floats));
      return {both, both};
    }
    const RoundedRowsLayout by_rows(rows, channels);
    const int64_t stride = plane_stride_for(by_rows.floats);
    PatchOperands room = {{by_rows.at(workspace.take(plane_count() * stride)), stride}, {}};
    if (sums_over_tiles) {
      const PlaneLayout by_columns = planes(rounded_column_rows(rows), channels);
      room.over_tiles = by_columns.at(workspace.take(by_columns.floats));
      room.over_tiles.form = Panels::Form::rounded_columns;
    }
    return room;
  }

  /// Block by block, so that the patches never leave the cache in float32.
  void spread_and_round(const Joined<ImageSource>& source, Range round,
                        const PerThreadPlanes& blocks, const PatchOperands& patches) const {
    const int64_t across = parts_of(source.channels(), kRoundedDepth);
    run_tasks(parts_of(round.size(), kRoundedDepth) * across, [&](int64_t task, int thread) {
      const Range some = round.piece(task / across, kRoundedDepth);
      const Range channels = Range{0, source.channels()}.piece(task % across, kRoundedDepth);
      spread_patches(source, some, channels, blocks[thread]);
      const auto block_of = [&](const Planes& all, int64_t plane) {
        return all.data == nullptr
                   ? Panels{}
                   : all[plane].from(steps.panel, some.begin - round.begin, channels.begin);
      };
      for (int64_t plane = 0; plane < plane_count(); ++plane) {
        steps.round_block(blocks[thread][plane], some.size(), channels.size(),
                          block_of(patches.over_channels, plane),
                          block_of(patches.over_tiles, plane));
      }
    });
  }
};

}  // namespace fovea::kernels
