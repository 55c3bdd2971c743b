// What the two ways of convolving a volume share: slices, and rounds of them that fit the cache.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "fovea/kernels/conv/steps.h"
#include "fovea/kernels/conv/volume/volume.h"
#include "fovea/kernels/threads.h"

namespace fovea::kernels {

/// Slices [pixels, channels] that follow each other.
struct Slices {
  /// About as many are written before the first is read.
  static constexpr int64_t kUsualSlices = 32;

  /// Views serve for reading and writing alike.
  Slices(const float* first, int64_t slice_pixels, int64_t slice_channels)
      : data(const_cast<float*>(first)),
        pixels(slice_pixels),
        channels(slice_channels),
        streams(is_streamed(first, kUsualSlices * pixels, channels)) {}

  /// From a channel on.
  SliceView at(int64_t slice, int64_t channel = 0) const {
    return {data + slice * pixels * channels + channel, channels,
            streams && channel % kLineFloats == 0};
  }

  float* data;
  int64_t pixels;
  int64_t channels;
  bool streams;
};

/// One of the inputs that are joined, or the whole of anything else.
struct VolumePart {
  Slices slices;
  int64_t first_channel = 0;  ///< Among those of all parts.
};

inline std::vector<VolumePart> input_parts(const ConvShape& plane, const float* x,
                                           const float* more) {
  const int64_t pixels = plane.height * plane.width;
  std::vector<VolumePart> parts = {{{x, pixels, plane.in - plane.more_in}}};
  if (plane.more_in > 0) {
    parts.push_back({{more, pixels, plane.more_in}, plane.in - plane.more_in});
  }
  return parts;
}

/// Calls work(unit, some pixels) on all threads, until each unit's pixels are done.
template <typename Work>
void for_pixel_runs(int64_t units, int64_t pixels, int64_t channels, const Work& work) {
  constexpr int64_t kTaskFloats = 16384;
  const int64_t run = parts_of(kTaskFloats, channels);
  const int64_t runs = parts_of(pixels, run);
  run_tasks(units * runs, [&](int64_t task, int) {
    work(task / runs, Range{0, pixels}.piece(task % runs, run));
  });
}

/// Scratch memory holds one round of units at a time. Every round transforms the weights again, so
/// it is long where they are large.
struct Rounds {
  Rounds(int64_t all_units, int64_t unit_floats, int64_t weight_floats) : units{0, all_units} {
    constexpr int64_t kRoundFloats = 9'000'000;
    const int64_t floats = std::max(kRoundFloats, 24 * weight_floats);
    count = parts_of(all_units, std::max<int64_t>(floats / unit_floats, 1));
  }

  Range operator[](int64_t index) const { return units.share(index, count); }
  int64_t longest() const { return parts_of(units.size(), count); }

  Range units;
  int64_t count;
};

/// total += part
inline void add_floats(const ConvSteps& steps, float* part, int64_t floats, float* total) {
  constexpr int64_t kRun = 16384;
  run_tasks(parts_of(floats, kRun), [&](int64_t task, int) {
    const Range run = Range{0, floats}.piece(task, kRun);
    steps.add_slices({.from = {{{total + run.begin}, {part + run.begin}}},
                      .to = {{{total + run.begin}}},
                      .pixels = {0, 1},
                      .channels = run.size()},
                     2);
  });
}

// In stacked.cpp.
ConvShape stacked_shape(const VolumeShape& shape, int64_t slices);
void stacked_forward(const ConvSteps& steps, const VolumeForward& pass, const TakeFloats& take);
void stacked_backward(const ConvSteps& steps, const VolumeBackward& pass, const TakeFloats& take);

// In tiled.cpp.
ConvShape tiled_shape(const VolumeShape& shape, int64_t tiles);
void tiled_forward(const ConvSteps& steps, const DepthSteps& along, const VolumeForward& pass,
                   const TakeFloats& take);
void tiled_backward(const ConvSteps& steps, const DepthSteps& along, const VolumeBackward& pass,
                    const TakeFloats& take);

}  // namespace fovea::kernels
