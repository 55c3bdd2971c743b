// A dense model's output for a whole volume, on another grid and in bounded memory.
#pragma once

#include <array>
#include <functional>

#include "fovea/data/box.h"
#include "fovea/data/transform/axis_filter.h"
#include "fovea/infer/tiling.h"

namespace fovea::infer {

struct SliceRequest {
  /// With three axes, and a scale of 1.
  Tiling tiling;
  /// From the input's grid to the one that is wanted.
  std::array<AxisTaps, 3> taps;
  /// Of the model's output, and of what the sink makes of that.
  std::int64_t channels = 1;
  std::int64_t sink_channels = 1;
  /// The plane is cut into blocks until one needs no more. Windows that reach into several blocks
  /// are then run for each.
  std::int64_t most_floats = std::int64_t{384} << 20;
};

/// `values` [1, rows, columns, channels] lie at `box` on the wanted grid.
using SliceSink = std::function<void(const VoxelBox& box, const at::Tensor& values)>;

/// `input`, and the model's input and output, are [channels, depth, height, width].
void run_by_slices(const DenseModel& model, const SliceRequest& request, const at::Tensor& input,
                   const SliceSink& sink);

}  // namespace fovea::infer
