#include "fovea/kernels/depthwise/strips.h"

#include "fovea/kernels/dispatch.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fovea/kernels/depthwise/strips.cpp"
#include <hwy/foreach_target.h>
// Headers that are compiled once for each target come after that one.
#include <hwy/highway.h>

#include "fovea/kernels/activation-inl.h"
#include "fovea/kernels/channels-inl.h"
#include "fovea/kernels/depthwise/held_affine-inl.h"
#include "fovea/kernels/depthwise/taps-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fovea::kernels::HWY_NAMESPACE {
namespace {

HWY_INLINE void fetch_next(Ahead& ahead) {
  __builtin_prefetch(ahead.at, 0, 2);
  ahead.at += kStripLanes;
  if (--ahead.left == 0) {
    ahead.at += ahead.gap;
    ahead.left = ahead.vectors;
  }
}

/// A strip's channels, for pointers that are at the first of them.
template <bool Whole>
struct StripLanes : ChannelRun<Whole> {
  explicit HWY_INLINE StripLanes(const Strip& strip)
      : ChannelRun<Whole>{0, static_cast<size_t>(strip.channels.size())},
        among_all{strip.channels.begin, this->count} {}

  HWY_INLINE Channels of(const float* values) const { return load_or_zeros(among_all, values); }

  ChannelRun<Whole> among_all;
};

HWY_INLINE float* ring_line(const StripPlan& plan, const Strip& strip, int64_t row) {
  return strip.ring + (row & (plan.ring_lines - 1)) * plan.line_floats;
}

/// Where the strip's channels of a row of the result start.
HWY_INLINE int64_t result_offset(const StripPlan& plan, const Strip& strip, int64_t row) {
  return (strip.image * plan.out_height + row) * plan.out_width * plan.shape.out +
         strip.channels.begin;
}

template <bool Whole>
HWY_NOINLINE void read_input(const StripPlan& plan, const DepthwiseForward& pass, Strip& strip,
                             int64_t row) {
  const StripLanes<Whole> lanes(strip);
  const HeldAffine before(lanes.among_all, pass.before);
  const int64_t width = plan.shape.width;
  const int64_t stride = strip.x.stride;
  const float* x = strip.x.data + (row - strip.first_fresh) * width * stride;
  float* line = ring_line(plan, strip, row);
  Ahead ahead = strip.ahead[0];
  for (int64_t pixel = 0; pixel < width; ++pixel) {
    fetch_next(ahead);
    store_pixel(before.applied(lanes.load(x + pixel * stride)), line, pixel);
  }
  strip.ahead[0] = ahead;
}

template <bool Whole>
HWY_NOINLINE void write_result(const StripPlan& plan, const DepthwiseForward& pass, Strip& strip,
                               int64_t row) {
  const StripLanes<Whole> lanes(strip);
  const HeldAffine after(lanes.among_all, pass.after);
  const Channels bias = lanes.of(pass.bias);
  const int64_t width = plan.out_width;
  const int64_t stride = plan.shape.out;
  const float* line = strip.lines;
  float* y = pass.y + result_offset(plan, strip, row);
  const bool streams = strip.streams;
  if (row == strip.band.begin) {
    store_pixel(after.applied(hn::Add(load_pixel(line, 0), bias)), strip.sums, 0);
  }
  const Channels origin = load_pixel(strip.sums, 0);
  Channels sum = hn::Zero(ChannelTag());
  Channels squares = sum;
  Ahead ahead = strip.ahead[1];
  for (int64_t pixel = 0; pixel < width; ++pixel) {
    fetch_next(ahead);
    const Channels value = after.applied(hn::Add(load_pixel(line, pixel), bias));
    lanes.store(value, y + pixel * stride, streams);
    const Channels deviation = hn::Sub(value, origin);
    sum = hn::Add(sum, deviation);
    squares = hn::MulAdd(deviation, deviation, squares);
  }
  strip.ahead[1] = ahead;
  add_to_pixel(sum, strip.sums, 1);
  add_to_pixel(squares, strip.sums, 2);
}

template <bool Whole>
void forward_rows(const StripPlan& plan, const DepthwiseForward& pass, Strip& strip) {
  const ConvShape& shape = plan.shape;
  const TapLoop correlate = tap_loops(plan.phases[0]).correlate;
  int64_t fresh = strip.first_fresh;
  for (int64_t row = strip.rows.begin; row < strip.rows.end; ++row) {
    const Range under = rows_under(plan, row);
    for (; fresh < under.end; ++fresh) {
      read_input<Whole>(plan, pass, strip, fresh);
    }
    const int64_t kernel_row = under.begin + shape.padding - row * shape.stride;
    correlate({strip.ring, plan.line_floats, plan.ring_lines - 1, under, kernel_row * shape.kernel,
               shape.kernel},
              plan.phases[0], strip.weight, strip.lines, 1);
    write_result<Whole>(plan, pass, strip, row);
  }
}

template <bool Whole>
HWY_NOINLINE void read_result_gradient(const StripPlan& plan, const DepthwiseBackward& pass,
                                       Strip& strip, int64_t row) {
  const StripLanes<Whole> lanes(strip);
  const int64_t width = plan.out_width;
  const int64_t stride = plan.shape.out;
  const int64_t offset = result_offset(plan, strip, row);
  const float* y_grad = pass.y_grad + offset;
  float* line = ring_line(plan, strip, row);
  Ahead ahead = strip.ahead[2];
  Channels sum = hn::Zero(ChannelTag());
  if (pass.after.y == nullptr) {
    for (int64_t pixel = 0; pixel < width; ++pixel) {
      fetch_next(ahead);
      const Channels gradient = lanes.load(y_grad + pixel * stride);
      store_pixel(gradient, line, pixel);
      sum = hn::Add(sum, gradient);
    }
  } else {
    const HeldAffine norm(lanes.among_all, pass.after.norm);
    const Channels slope = lanes.of(pass.after.slope);
    const Channels constant = lanes.of(pass.after.offset);
    const Channels gate = hn::Mul(norm.scale, lanes.of(pass.after.gate + strip.image * stride));
    const Channels shift =
        hn::Mul(norm.scale, lanes.of(pass.after.mean_gradient + strip.image * stride));
    const float* y = pass.after.y + offset;
    Ahead y_ahead = strip.ahead[1];
    for (int64_t pixel = 0; pixel < width; ++pixel) {
      fetch_next(ahead);
      fetch_next(y_ahead);
      const Channels centred = norm.centred(lanes.load(y + pixel * stride));
      const Channels gated = hn::MulAdd(lanes.load(y_grad + pixel * stride), gate, shift);
      const Channels gradient =
          hn::Add(before_activation(Activation::silu, norm.scaled(centred), gated),
                  hn::MulAdd(centred, slope, constant));
      store_pixel(gradient, line, pixel);
      sum = hn::Add(sum, gradient);
    }
    strip.ahead[1] = y_ahead;
  }
  strip.ahead[2] = ahead;
  // Neighbouring bands read some of the same rows.
  if (strip.band.holds(row * plan.shape.stride)) {
    add_to_pixel(sum, strip.sums, plan.shape.kernel * plan.shape.kernel);
  }
}

/// Takes the gradient in the first of the strip's lines back through `before`, and puts what the
/// convolution read into the second. Going in this order, x's gradient may overwrite x.
template <bool Whole>
HWY_NOINLINE void pass_input(const StripPlan& plan, const DepthwiseBackward& pass, Strip& strip,
                             int64_t row) {
  const StripLanes<Whole> lanes(strip);
  const HeldAffine before(lanes.among_all, pass.before);
  const int64_t width = plan.shape.width;
  const int64_t stride = strip.x.stride;
  const int64_t offset = (row - strip.rows.begin) * width * stride;
  const float* x = strip.x.data + offset;
  float* x_grad = strip.x_grad == nullptr ? nullptr : strip.x_grad + offset;
  const bool streams = strip.streams;
  const float* gradients = strip.lines;
  float* inputs = strip.lines + plan.line_floats;
  Ahead ahead = strip.ahead[0];
  Ahead gradient_ahead = strip.ahead[3];
  Channels sum = hn::Zero(ChannelTag());
  Channels products = sum;
  for (int64_t pixel = 0; pixel < width; ++pixel) {
    fetch_next(ahead);
    fetch_next(gradient_ahead);
    Channels value = lanes.load(x + pixel * stride);
    Channels gradient = load_pixel(gradients, pixel);
    if (before.present) {
      const Channels centred = before.centred(value);
      const Channels z = before.scaled(centred);
      value = activated(Activation::silu, z);
      gradient = before_activation(Activation::silu, z, gradient);
      sum = hn::Add(sum, gradient);
      products = hn::MulAdd(gradient, centred, products);
    }
    store_pixel(value, inputs, pixel);
    if (x_grad != nullptr) {
      lanes.store(gradient, x_grad + pixel * stride, streams);
    }
  }
  strip.ahead[0] = ahead;
  strip.ahead[3] = gradient_ahead;
  add_to_pixel(sum, strip.sums, plan.shape.kernel * plan.shape.kernel + 1);
  add_to_pixel(products, strip.sums, plan.shape.kernel * plan.shape.kernel + 2);
}

template <bool Whole>
void backward_rows(const StripPlan& plan, const DepthwiseBackward& pass, Strip& strip) {
  const ConvShape& shape = plan.shape;
  const std::array loops = {tap_loops(plan.phases[0]), tap_loops(plan.phases[1])};
  int64_t fresh = strip.first_fresh;
  for (int64_t row = strip.rows.begin; row < strip.rows.end; ++row) {
    const Range over = rows_over(plan, row);
    for (; fresh < over.end; ++fresh) {
      read_result_gradient<Whole>(plan, pass, strip, fresh);
    }
    const int64_t kernel_row = row + shape.padding - over.begin * shape.stride;
    const RingRows source{strip.ring, plan.line_floats,          plan.ring_lines - 1,
                          over,       kernel_row * shape.kernel, -shape.stride * shape.kernel};
    for (int64_t phase = 0; strip.x_grad != nullptr && phase < shape.stride; ++phase) {
      loops[phase].correlate(source, plan.phases[phase], strip.weight,
                             strip.lines + phase * kStripLanes, shape.stride);
    }
    pass_input<Whole>(plan, pass, strip, row);
    for (int64_t phase = 0; pass.weight_grad != nullptr && phase < shape.stride; ++phase) {
      loops[phase].sum_taps(source, plan.phases[phase],
                            strip.lines + plan.line_floats + phase * kStripLanes, strip.sums,
                            shape.stride);
    }
  }
}

}  // namespace

int64_t lanes_of_strip() { return kStripLanes; }

void strip_forward(const StripPlan& plan, const DepthwiseForward& pass, Strip& strip) {
  const bool whole = strip.channels.size() == kStripLanes;
  (whole ? forward_rows<true> : forward_rows<false>)(plan, pass, strip);
}

void strip_backward(const StripPlan& plan, const DepthwiseBackward& pass, Strip& strip) {
  const bool whole = strip.channels.size() == kStripLanes;
  (whole ? backward_rows<true> : backward_rows<false>)(plan, pass, strip);
}

}  // namespace fovea::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fovea::kernels {

HWY_EXPORT(lanes_of_strip);
HWY_EXPORT(strip_forward);
HWY_EXPORT(strip_backward);

int64_t strip_lanes() { return FOVEA_DISPATCH(lanes_of_strip)(); }

void forward_strip(const StripPlan& plan, const DepthwiseForward& pass, Strip& strip) {
  FOVEA_DISPATCH(strip_forward)(plan, pass, strip);
}

void backward_strip(const StripPlan& plan, const DepthwiseBackward& pass, Strip& strip) {
  FOVEA_DISPATCH(strip_backward)(plan, pass, strip);
}

}  // namespace fovea::kernels
#endif
