#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "fovea/kernels/conv/workspace.h"
#include "fovea/kernels/depthwise/strips.h"
#include "fovea/kernels/threads.h"

namespace fovea::kernels {

/// Some rows of one image, for a slice of the channels.
struct Chunk {
  int thread;
  int64_t group;
  int64_t band;  ///< Counted through the batch.
  Range channels;
  /// The rows of the other map that enter the ring.
  Range fresh;
  bool starts_task;
};

/// Cuts a pass into tasks, by its shape alone. Each has a slice of the channels and a group of
/// bands, which are runs of rows of one image.
class DepthwisePass {
 public:
  /// Without `sliced`, each task has all channels.
  DepthwisePass(const ConvShape& shape, const float* weight, bool backward, bool sliced = true);

  /// Where a channel's first value is among [vectors, count, lanes].
  int64_t lane_of(int64_t channel, int64_t count) const {
    return channel / lanes * count * lanes + channel % lanes;
  }

  Range rows_of(int64_t band) const { return Range{0, rows}.share(band % bands, bands); }

  /// The most pixels of x that a chunk reads.
  int64_t chunk_pixels() const {
    const ConvShape& shape = plan.shape;
    const int64_t read = backward_ ? chunk_rows_ : chunk_rows_ * shape.stride + shape.kernel;
    return std::min(read, shape.height) * shape.width;
  }

  /// Calls work(chunk, strip) for each chunk, with the strip's rows and scratch memory set.
  template <typename Work>
  void for_chunks(const Work& work) {
    std::vector<char> cleared(thread_count());
    run_tasks(groups * slices, [&](int64_t task, int thread) {
      if (std::exchange(cleared[thread], 1) == 0) {
        std::fill_n(scratch_[thread], scratch_floats_, 0.F);
      }
      const Range units =
          Range{0, parts_of(plan.shape.in, kSliceUnit)}.share(task % slices, slices);
      const Range channels{units.begin * kSliceUnit,
                           std::min(units.end * kSliceUnit, plan.shape.in)};
      const Range own = Range{0, plan.shape.batch * bands}.share(task / slices, groups);
      for (int64_t band = own.begin; band < own.end; ++band) {
        Strip strip{.image = band / bands, .band = rows_of(band), .lines = scratch_[thread]};
        Range fresh{0, other_rows(strip.band.begin).begin};
        for (int64_t index = 0; index < parts_of(strip.band.size(), chunk_rows_); ++index) {
          strip.rows = strip.band.piece(index, chunk_rows_);
          fresh = {fresh.end, std::max(fresh.end, other_rows(strip.rows.end - 1).end)};
          strip.first_fresh = fresh.begin;
          work(Chunk{thread, task / slices, band, channels, fresh, band == own.begin && index == 0},
               strip);
        }
      }
    });
  }

  /// Sets the strip to each vector of the chunk, and calls work(the vector's number).
  template <typename Work>
  void for_strips(const Chunk& chunk, Strip& strip, const Work& work) const {
    const int64_t first = chunk.channels.begin / lanes;
    for (int64_t index = 0; index * lanes < chunk.channels.size(); ++index) {
      strip.channels = chunk.channels.piece(index, lanes);
      strip.weight = weights_ + (first + index) * taps * lanes;
      const int64_t ring = rings_ > 1 ? index : 0;
      strip.ring = strip.lines + (3 + ring * plan.ring_lines) * plan.line_floats;
      work(first + index);
    }
  }

  /// These rows of x, as pixels of the batch.
  Range input_pixels(const Strip& strip, Range own) const {
    const int64_t top = strip.image * plan.shape.height;
    return {(top + own.begin) * plan.shape.width, (top + own.end) * plan.shape.width};
  }

  int64_t result_offset(const Strip& strip, int64_t row) const {
    return (strip.image * plan.out_height + row) * plan.out_width * plan.shape.in;
  }

  /// Without a map, it keeps to a line that is in cache.
  Ahead ahead(const Chunk& chunk, const float* map, int64_t offset) const {
    if (map == nullptr) {
      return {weights_, 1, 1, -lanes};
    }
    const int64_t count = parts_of(chunk.channels.size(), lanes);
    return {map + offset + chunk.channels.begin, count, count, plan.shape.in - count * lanes};
  }

  Workspace workspace;
  const int64_t lanes;
  const int64_t vectors;
  const int64_t taps;
  const StripPlan plan;
  const int64_t rows;
  const int64_t slices;
  const int64_t slice_channels;  ///< At most.
  const int64_t bands;           ///< Of one image.
  const int64_t groups;

 private:
  /// Slices start at multiples of this, which no vector or panel crosses.
  static constexpr int64_t kSliceUnit = 32;

  Range other_rows(int64_t row) const {
    return backward_ ? rows_over(plan, row) : rows_under(plan, row);
  }

  bool backward_;
  int64_t chunk_rows_;
  int64_t rings_;
  /// The strip's two lines, one of zeros, and the rings.
  int64_t scratch_floats_;
  PerThread scratch_;
  float* weights_;
};

}  // namespace fovea::kernels
