// For any kernel and stride in depth: the slices under the kernel become the channels of one image.
#include "fovea/kernels/conv/convolution.h"
#include "fovea/kernels/conv/volume/slices.h"

namespace fovea::kernels {
namespace {

/// A unit is a slice of y, numbered through the batch.
class Stacker {
 public:
  Stacker(const ConvSteps& steps, const VolumeShape& shape)
      : steps_(steps),
        shape_(shape),
        in_(shape.plane.in),
        pixels_(shape.plane.height * shape.plane.width),
        taps_(shape.plane.kernel * shape.plane.kernel),
        rounds_(shape.plane.batch * shape.out_depth(), pixels_ * shape.kernel * in_,
                weight_floats()) {}

  const Rounds& rounds() const { return rounds_; }
  int64_t weight_floats() const { return shape_.plane.out * shape_.kernel * taps_ * in_; }
  int64_t y_offset(Range round) const {
    return round.begin * shape_.plane.out_height() * shape_.plane.out_width() * shape_.plane.out;
  }

  Slices take_round(const TakeFloats& take) const {
    const int64_t channels = shape_.kernel * in_;
    return {take(rounds_.longest() * pixels_ * channels), pixels_, channels};
  }

  /// From [out, depth kernel, k, k, in] to [out, k, k, depth kernel, in], or back.
  void reorder_weights(const float* weight, const float* stacked, bool back) const {
    const Slices plain(weight, taps_, in_);
    const Slices wide(stacked, taps_, shape_.kernel * in_);
    run_tasks(shape_.plane.out, [&](int64_t output, int) {
      for (int64_t tap = 0; tap < shape_.kernel; ++tap) {
        const SliceView one = plain.at(output * shape_.kernel + tap);
        const SliceView other = wide.at(output, tap * in_);
        steps_.add_slices({{back ? other : one}, {back ? one : other}, {0, taps_}, in_}, 1);
      }
    });
  }

  void stack(const std::vector<VolumePart>& parts, Range round, const Slices& stacked) const {
    for_pixel_runs(round.size(), pixels_, in_, [&](int64_t index, Range pixels) {
      const int64_t volume = (round.begin + index) / shape_.out_depth();
      const int64_t top =
          (round.begin + index) % shape_.out_depth() * shape_.stride - shape_.padding;
      for (int64_t tap = 0; tap < shape_.kernel; ++tap) {
        const bool inside = Range{0, shape_.depth}.holds(top + tap);
        for (const auto& [slices, first] : parts) {
          steps_.add_slices({{inside ? slices.at(volume * shape_.depth + top + tap) : SliceView{}},
                             {stacked.at(index, tap * in_ + first)},
                             pixels,
                             slices.channels},
                            inside ? 1 : 0);
        }
      }
    });
  }

  /// Each slice of x gets the sum of its places in the round, after those in earlier rounds.
  void unstack(const Slices& stacked, Range round, const std::vector<VolumePart>& parts,
               const float* bias) const {
    std::vector<int64_t> touched;
    for (int64_t slice = 0; slice < shape_.plane.batch * shape_.depth; ++slice) {
      if (units_over(slice).within(round).size() > 0) {
        touched.push_back(slice);
      }
    }
    for_pixel_runs(std::ssize(touched), pixels_, in_, [&](int64_t index, Range pixels) {
      const int64_t slice = touched[index];
      const Range units = units_over(slice).within(round);
      const bool continues = units_over(slice).begin < round.begin;
      for (const auto& [slices, first] : parts) {
        SliceMix mix = {{slices.at(slice)},
                        {slices.at(slice)},
                        pixels,
                        slices.channels,
                        continues ? nullptr : bias};
        int64_t count = continues ? 1 : 0;
        for (int64_t unit = units.begin; unit < units.end; ++unit) {
          const int64_t tap =
              slice % shape_.depth + shape_.padding - unit % shape_.out_depth() * shape_.stride;
          if (tap < shape_.kernel) {
            mix.from[count++] = stacked.at(unit - round.begin, tap * in_ + first);
          }
        }
        steps_.add_slices(mix, count);
      }
    });
  }

 private:
  /// The units whose kernel lies over a slice of x. If there is none, the one before it, so that
  /// some round writes that slice too.
  Range units_over(int64_t slice) const {
    const int64_t padded = slice % shape_.depth + shape_.padding;
    const int64_t last = std::min(padded / shape_.stride, shape_.out_depth() - 1);
    const int64_t first = parts_of(std::max<int64_t>(padded - shape_.kernel + 1, 0), shape_.stride);
    const int64_t before = slice / shape_.depth * shape_.out_depth();
    return {before + std::min(first, last), before + last + 1};
  }

  const ConvSteps& steps_;
  const VolumeShape& shape_;
  int64_t in_;
  int64_t pixels_;
  int64_t taps_;
  Rounds rounds_;
};

}  // namespace

ConvShape stacked_shape(const VolumeShape& shape, int64_t slices) {
  ConvShape stacked = shape.plane;
  stacked.batch = slices;
  stacked.in *= shape.kernel;
  stacked.more_in = 0;
  return stacked;
}

void stacked_forward(const ConvSteps& steps, const VolumeForward& pass, const TakeFloats& take) {
  const Stacker stacker(steps, pass.shape);
  const float* weight = take(stacker.weight_floats());
  stacker.reorder_weights(pass.weight, weight, false);
  const Slices x = stacker.take_round(take);
  for (int64_t index = 0; index < stacker.rounds().count; ++index) {
    const Range round = stacker.rounds()[index];
    stacker.stack(input_parts(pass.shape.plane, pass.x, pass.more), round, x);
    conv_forward(steps, {.shape = stacked_shape(pass.shape, round.size()),
                         .x = x.data,
                         .weight = weight,
                         .epilogue = {.bias = pass.bias},
                         .y = pass.y + stacker.y_offset(round)});
  }
}

void stacked_backward(const ConvSteps& steps, const VolumeBackward& pass, const TakeFloats& take) {
  const Stacker stacker(steps, pass.shape);
  const bool for_x = pass.x_grad != nullptr;
  const bool for_weight = pass.weight_grad != nullptr;
  const Slices none(nullptr, 0, 0);
  const Slices x = for_weight ? stacker.take_round(take) : none;
  const Slices x_grad = for_x ? stacker.take_round(take) : none;
  const float* weight = for_x ? take(stacker.weight_floats()) : nullptr;
  float* total = for_weight ? take(stacker.weight_floats()) : nullptr;
  float* part = for_weight && stacker.rounds().count > 1 ? take(stacker.weight_floats()) : nullptr;
  if (for_x) {
    stacker.reorder_weights(pass.weight, weight, false);
  }
  for (int64_t index = 0; index < stacker.rounds().count; ++index) {
    const Range round = stacker.rounds()[index];
    if (for_weight) {
      stacker.stack(input_parts(pass.shape.plane, pass.x, pass.more), round, x);
    }
    conv_backward(steps, {.shape = stacked_shape(pass.shape, round.size()),
                          .x = x.data,
                          .weight = weight,
                          .y_grad = pass.y_grad + stacker.y_offset(round),
                          .x_grad = x_grad.data,
                          .weight_grad = index == 0 ? total : part});
    if (for_weight && index > 0) {
      add_floats(steps, part, stacker.weight_floats(), total);
    }
    if (for_x) {
      stacker.unstack(x_grad, round, input_parts(pass.shape.plane, pass.x_grad, pass.more_grad),
                      pass.x_grad_bias);
    }
  }
  if (for_weight) {
    stacker.reorder_weights(pass.weight_grad, total, true);
  }
}

}  // namespace fovea::kernels
