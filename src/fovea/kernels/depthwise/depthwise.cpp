#include "fovea/kernels/depthwise/depthwise.h"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "fovea/kernels/conv/workspace.h"
#include "fovea/kernels/depthwise/strips.h"
#include "fovea/kernels/threads.h"

namespace fovea::kernels {
namespace {

/// A chunk is the rows whose strips are done one after the other. Its maps, and the next chunk's,
/// should fit into a core's own cache.
constexpr int64_t kChunkPixels = 224;
constexpr int64_t kSliceChannels = 160;
/// Slices start at multiples of this, which no vector or panel crosses.
constexpr int64_t kSliceUnit = 32;
constexpr int64_t kDepthwiseTasks = 32;

/// Cuts `taps` into runs and `pixels` into blocks that fit the registers.
RowTaps in_registers(RowTaps row, int64_t taps, int64_t pixels) {
  row.taps = kMostTaps;
  while (taps % row.taps != 0) {
    --row.taps;
  }
  row.runs = taps / row.taps;
  const auto padded = [&](int64_t block) { return parts_of(pixels, block) * block; };
  row.block = padded(kMostBlock) <= padded(kMostBlock - 1) ? kMostBlock : kMostBlock - 1;
  row.blocks = parts_of(pixels, row.block);
  return row;
}

StripPlan plan_strips(const ConvShape& shape, int64_t lanes, bool backward) {
  const int64_t stride = shape.stride;
  StripPlan plan{.shape = shape, .out_height = shape.out_height(), .out_width = shape.out_width()};
  // A line has room for the last block, and then the zeros that also precede the next line.
  plan.line_floats = ((shape.width + stride * kMostBlock + shape.kernel) | 1) * lanes;
  plan.ring_lines = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(shape.kernel)));
  if (!backward) {
    plan.phases[0] = in_registers({.first_column = -shape.padding, .step = stride}, shape.kernel,
                                  plan.out_width);
    return plan;
  }
  for (int64_t phase = 0; phase < stride; ++phase) {
    const int64_t least = (phase + shape.padding) % stride;
    const int64_t taps = parts_of(shape.kernel - least, stride);
    const int64_t last = least + (taps - 1) * stride;
    plan.phases[phase] = in_registers({.first_column = (phase + shape.padding - last) / stride,
                                       .first_tap = last,
                                       .tap_step = -stride},
                                      taps, parts_of(shape.width - phase, stride));
  }
  return plan;
}

/// Some rows of one image, for a slice of the channels.
struct Chunk {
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
  DepthwisePass(const ConvShape& shape, const float* weight, bool backward)
      : lanes(strip_lanes()),
        vectors(parts_of(shape.in, lanes)),
        taps(shape.kernel * shape.kernel),
        plan(plan_strips(shape, lanes, backward)),
        rows(backward ? shape.height : plan.out_height),
        slices(parts_of(shape.in, kSliceChannels)),
        // Each band reads k - 1 rows of its neighbours again.
        bands(std::clamp<int64_t>(
            std::min(shape.height / (7 * std::max<int64_t>(shape.kernel - 1, 1)), rows), 1,
            parts_of(kDepthwiseTasks, shape.batch * slices))),
        groups(std::min(shape.batch * bands, parts_of(kDepthwiseTasks, slices))),
        backward_(backward),
        chunk_rows_(
            std::max<int64_t>(kChunkPixels / shape.width / (backward ? 1 : shape.stride), 1)),
        // Strips that run through their whole band can take turns with one ring.
        rings_(parts_of(rows, bands) > chunk_rows_ ? kSliceChannels / lanes : 1),
        scratch_floats_((3 + rings_ * plan.ring_lines) * plan.line_floats),
        scratch_(workspace, scratch_floats_),
        weights_(workspace.take(vectors * taps * lanes)) {
    std::fill_n(weights_ + (vectors - 1) * taps * lanes, taps * lanes, 0.F);
    for (int64_t channel = 0; channel < shape.in; ++channel) {
      float* packed = weights_ + lane_of(channel, taps);
      for (int64_t tap = 0; tap < taps; ++tap) {
        packed[tap * lanes] = weight[channel * taps + tap];
      }
    }
  }

  /// Where a channel's first value is among [vectors, count, lanes].
  int64_t lane_of(int64_t channel, int64_t count) const {
    return channel / lanes * count * lanes + channel % lanes;
  }

  Range rows_of(int64_t band) const { return Range{0, rows}.share(band % bands, bands); }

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
          work(Chunk{task / slices, band, channels, fresh, band == own.begin && index == 0}, strip);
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

  int64_t input_offset(const Strip& strip, int64_t row) const {
    return (strip.image * plan.shape.height + row) * plan.shape.width * plan.shape.in;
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
  const int64_t bands;  ///< Of one image.
  const int64_t groups;

 private:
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

/// From the sums of each band, which are about its first value: [bands, vectors, 3, lanes].
void finish_moments(const DepthwisePass& cut, const float* sums, const DepthwiseForward& pass) {
  const int64_t channels = pass.shape.in;
  const auto pixels = static_cast<double>(cut.plan.out_height * cut.plan.out_width);
  for (int64_t channel = 0; channel < channels; ++channel) {
    const float* own = sums + cut.lane_of(channel, 3);
    double total = 0;
    double squares = 0;
    for (int64_t image = 0; image < pass.shape.batch; ++image) {
      double image_total = 0;
      for (int64_t band = 0; band < cut.bands; ++band, own += cut.vectors * 3 * cut.lanes) {
        const int64_t rows = cut.bands == 1 ? cut.rows : cut.rows_of(band).size();
        const double origin = own[0];
        const double sum = own[cut.lanes] + static_cast<double>(rows * cut.plan.out_width) * origin;
        image_total += sum;
        squares += own[2 * cut.lanes] + origin * (sum + own[cut.lanes]);
      }
      total += image_total;
      if (pass.image_means != nullptr) {
        pass.image_means[image * channels + channel] = static_cast<float>(image_total / pixels);
      }
    }
    if (pass.mean != nullptr) {
      const double count = pixels * static_cast<double>(pass.shape.batch);
      const double mean = total / count;
      pass.mean[channel] = static_cast<float>(mean);
      pass.variance[channel] = static_cast<float>(std::max(squares / count - mean * mean, 0.0));
    }
  }
}

}  // namespace

void depthwise_forward(const DepthwiseForward& pass) {
  DepthwisePass cut(pass.shape, pass.weight, /*backward=*/false);
  const int64_t strip_sums = 3 * cut.lanes;
  float* sums = cut.workspace.take(pass.shape.batch * cut.bands * cut.vectors * strip_sums);
  cut.for_chunks([&](const Chunk& chunk, Strip& strip) {
    strip.ahead[0] = cut.ahead(chunk, pass.x, cut.input_offset(strip, chunk.fresh.end));
    strip.ahead[1] = cut.ahead(chunk, pass.y, cut.result_offset(strip, strip.rows.end));
    const int64_t offset = cut.input_offset(strip, chunk.fresh.begin);
    cut.for_strips(chunk, strip, [&](int64_t vector) {
      strip.x = {pass.x + offset + strip.channels.begin, pass.shape.in};
      strip.sums = sums + (chunk.band * cut.vectors + vector) * strip_sums;
      if (strip.rows.begin == strip.band.begin) {
        std::fill_n(strip.sums, strip_sums, 0.F);
      }
      forward_strip(cut.plan, pass, strip);
    });
  });
  if (pass.mean != nullptr || pass.image_means != nullptr) {
    finish_moments(cut, sums, pass);
  }
}

void depthwise_backward(const DepthwiseBackward& pass) {
  DepthwisePass cut(pass.shape, pass.weight, /*backward=*/true);
  const int64_t channels = pass.shape.in;
  const int64_t strip_sums = (cut.taps + 3) * cut.lanes;
  const int64_t group_sums = cut.vectors * strip_sums;
  float* parts = cut.workspace.take(cut.groups * group_sums);
  cut.for_chunks([&](const Chunk& chunk, Strip& strip) {
    const int64_t offset = cut.input_offset(strip, strip.rows.begin);
    const int64_t next = cut.input_offset(strip, strip.rows.end);
    const int64_t next_result = cut.result_offset(strip, chunk.fresh.end);
    strip.ahead = {cut.ahead(chunk, pass.x, next), cut.ahead(chunk, pass.after.y, next_result),
                   cut.ahead(chunk, pass.y_grad, next_result), cut.ahead(chunk, pass.x_grad, next)};
    cut.for_strips(chunk, strip, [&](int64_t vector) {
      strip.x = {pass.x + offset + strip.channels.begin, channels};
      strip.x_grad = pass.x_grad == nullptr ? nullptr : pass.x_grad + offset + strip.channels.begin;
      strip.sums = parts + chunk.group * group_sums + vector * strip_sums;
      if (chunk.starts_task) {
        std::fill_n(strip.sums, strip_sums, 0.F);
      }
      backward_strip(cut.plan, pass, strip);
    });
  });

  float* sums = cut.workspace.take(group_sums);
  add_parts(parts, 1, cut.groups, group_sums, 1, sums);
  for (int64_t channel = 0; channel < channels; ++channel) {
    const float* own = sums + cut.lane_of(channel, cut.taps + 3);
    for (int64_t tap = 0; pass.weight_grad != nullptr && tap < cut.taps; ++tap) {
      pass.weight_grad[channel * cut.taps + tap] = own[tap * cut.lanes];
    }
    if (pass.bias_grad != nullptr) {
      pass.bias_grad[channel] = own[cut.taps * cut.lanes];
    }
    for (int64_t sum = 0; pass.before_sums != nullptr && sum < 2; ++sum) {
      pass.before_sums[sum * channels + channel] = own[(cut.taps + 1 + sum) * cut.lanes];
    }
  }
}

}  // namespace fovea::kernels
