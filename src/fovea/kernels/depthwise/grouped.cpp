// A task copies a slice of the channels of a few images, and runs the ordinary convolution on it
// in cache, with weights that are zero between groups. Winograd wins back what the zeros cost.
#include "fovea/kernels/depthwise/grouped.h"

#include <algorithm>
#include <vector>

#include "fovea/kernels/conv/convolution.h"
#include "fovea/kernels/conv/workspace.h"
#include "fovea/kernels/threads.h"

namespace fovea::kernels {
namespace {

constexpr int64_t kGroupSliceChannels = 32;
constexpr int64_t kGroupSlicePixels = 3200;

/// Some channels of consecutive pixels of a map.
struct MapSlice {
  Range pixels;
  Range channels;
  int64_t stride;

  int64_t floats() const { return pixels.size() * channels.size(); }

  float* gathered(const float* map, ScratchBuffer& buffer) const {
    float* dense = buffer.take(floats());
    copy(map + pixels.begin * stride + channels.begin, stride, dense, channels.size());
    return dense;
  }

  void scatter(const float* dense, float* map) const {
    copy(dense, channels.size(), map + pixels.begin * stride + channels.begin, stride);
  }

  void copy(const float* from, int64_t from_stride, float* to, int64_t to_stride) const {
    for (int64_t pixel = 0; pixel < pixels.size(); ++pixel) {
      std::copy_n(from + pixel * from_stride, channels.size(), to + pixel * to_stride);
    }
  }
};

/// The work of one task.
struct GroupSlice {
  ConvShape shape;
  int64_t part;  ///< Of the batch.
  int64_t group_in;
  int64_t group_out;
  MapSlice input;
  MapSlice result;

  int64_t weight_floats() const { return shape.out * shape.kernel * shape.kernel * shape.in; }

  /// Calls visit(offset in the grouped weights, offset in the slice's) for each run of `group_in`.
  template <typename Visit>
  void for_weight_runs(const Visit& visit) const {
    const int64_t taps = shape.kernel * shape.kernel;
    for (int64_t out = 0; out < shape.out; ++out) {
      const int64_t first_in = out / group_out * group_in;
      for (int64_t tap = 0; tap < taps; ++tap) {
        visit(((result.channels.begin + out) * taps + tap) * group_in,
              (out * taps + tap) * shape.in + first_in);
      }
    }
  }

  float* spread(const float* weight, ScratchBuffer& buffer) const {
    float* dense = buffer.take(weight_floats());
    std::fill_n(dense, weight_floats(), 0.F);
    for_weight_runs(
        [&](int64_t from, int64_t to) { std::copy_n(weight + from, group_in, dense + to); });
    return dense;
  }
};

int64_t batch_parts(const ConvShape& shape) {
  return std::min(shape.batch,
                  parts_of(shape.batch * shape.height * shape.width, kGroupSlicePixels));
}

template <typename Work>
void for_group_slices(const ConvShape& whole, int64_t groups, const Work& work) {
  const int64_t in = whole.in / groups;
  const int64_t out = whole.out / groups;
  const int64_t together = std::max<int64_t>(kGroupSliceChannels / in, 1);
  const int64_t slices = parts_of(groups, together);
  const int64_t parts = batch_parts(whole);
  const auto times = [](Range range, int64_t size) {
    return Range{range.begin * size, range.end * size};
  };
  run_tasks(parts * slices, [&](int64_t task, int) {
    const Range own = Range{0, groups}.piece(task % slices, together);
    const Range images = Range{0, whole.batch}.share(task / slices, parts);
    ConvShape shape = whole;
    shape.batch = images.size();
    shape.in = own.size() * in;
    shape.out = own.size() * out;
    work(GroupSlice{
        shape,
        task / slices,
        in,
        out,
        {times(images, whole.height * whole.width), times(own, in), whole.in},
        {times(images, whole.out_height() * whole.out_width()), times(own, out), whole.out}});
  });
}

struct SliceBuffers {
  ScratchBuffer x;
  ScratchBuffer y;
  ScratchBuffer weight;
  ScratchBuffer x_grad;
  ScratchBuffer weight_grad;
};

thread_local SliceBuffers slice_buffers;

}  // namespace

void grouped_forward(const ConvForward& pass, int64_t groups) {
  const ConvSteps& steps = conv_steps();
  for_group_slices(pass.shape, groups, [&](const GroupSlice& slice) {
    const float* bias = pass.epilogue.bias;
    float* y = slice_buffers.y.take(slice.result.floats());
    conv_forward(steps,
                 {.shape = slice.shape,
                  .x = slice.input.gathered(pass.x, slice_buffers.x),
                  .weight = slice.spread(pass.weight, slice_buffers.weight),
                  .epilogue = {.bias = bias == nullptr ? bias : bias + slice.result.channels.begin},
                  .y = y});
    slice.result.scatter(y, pass.y);
  });
}

void grouped_backward(const ConvBackward& pass, int64_t groups) {
  const ConvSteps& steps = conv_steps();
  const ConvShape& shape = pass.shape;
  const int64_t weights = shape.out * shape.kernel * shape.kernel * shape.in / groups;
  std::vector<float> parts(pass.weight_grad == nullptr ? 0 : batch_parts(shape) * weights);
  for_group_slices(shape, groups, [&](const GroupSlice& slice) {
    ConvBackward own{.shape = slice.shape,
                     .x = slice.input.gathered(pass.x, slice_buffers.x),
                     .weight = slice.spread(pass.weight, slice_buffers.weight),
                     .y_grad = slice.result.gathered(pass.y_grad, slice_buffers.y)};
    if (pass.x_grad != nullptr) {
      own.x_grad = slice_buffers.x_grad.take(slice.input.floats());
    }
    if (pass.weight_grad != nullptr) {
      own.weight_grad = slice_buffers.weight_grad.take(slice.weight_floats());
    }
    conv_backward(steps, own);
    if (pass.x_grad != nullptr) {
      slice.input.scatter(own.x_grad, pass.x_grad);
    }
    if (pass.weight_grad != nullptr) {
      slice.for_weight_runs([&](int64_t to, int64_t from) {
        std::copy_n(own.weight_grad + from, slice.group_in, &parts[slice.part * weights + to]);
      });
    }
  });
  if (pass.weight_grad != nullptr) {
    add_parts(parts.data(), 1, batch_parts(shape), weights, 1, pass.weight_grad);
  }
}

}  // namespace fovea::kernels
