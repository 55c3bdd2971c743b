#include "fovea/kernels/depthwise/pass.h"

#include <bit>

namespace fovea::kernels {
namespace {

/// A chunk is the rows whose strips are done one after the other. Its maps, and the next chunk's,
/// should fit into a core's own cache.
constexpr int64_t kChunkPixels = 224;
constexpr int64_t kSliceChannels = 160;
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

}  // namespace

DepthwisePass::DepthwisePass(const ConvShape& shape, const float* weight, bool backward,
                             bool sliced)
    : lanes(strip_lanes()),
      vectors(parts_of(shape.in, lanes)),
      taps(shape.kernel * shape.kernel),
      plan(plan_strips(shape, lanes, backward)),
      rows(backward ? shape.height : plan.out_height),
      slices(sliced ? parts_of(shape.in, kSliceChannels) : 1),
      slice_channels(parts_of(parts_of(shape.in, kSliceUnit), slices) * kSliceUnit),
      // Each band reads k - 1 rows of its neighbours again.
      bands(std::clamp<int64_t>(
          std::min(shape.height / (7 * std::max<int64_t>(shape.kernel - 1, 1)), rows), 1,
          parts_of(kDepthwiseTasks, shape.batch * slices))),
      groups(std::min(shape.batch * bands, parts_of(kDepthwiseTasks, slices))),
      backward_(backward),
      chunk_rows_(std::max<int64_t>(kChunkPixels / shape.width / (backward ? 1 : shape.stride), 1)),
      // Strips that run through their whole band can take turns with one ring.
      rings_(parts_of(rows, bands) > chunk_rows_ ? slice_channels / lanes : 1),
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

}  // namespace fovea::kernels
