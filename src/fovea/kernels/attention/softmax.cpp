#include "fovea/kernels/attention/softmax.h"

#include <numbers>

#include "fovea/kernels/dispatch.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fovea/kernels/attention/softmax.cpp"
#include <hwy/foreach_target.h>
// Headers that are compiled once for each target come after that one.
#include <hwy/highway.h>

#include "fovea/kernels/activation-inl.h"
#include "fovea/kernels/channels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fovea::kernels::HWY_NAMESPACE {

HWY_FLATTEN void softmax_down(float* scores, int64_t rows, int64_t columns, float scale) {
  const ChannelTag d;
  const float* end = scores + rows * columns;
  for_channel_runs(columns, [=](auto run) HWY_ATTR {
    Channels largest = run.load(scores);
    for (const float* row = scores; row < end; row += columns) {
      largest = hn::Max(largest, run.load(row));
    }
    const Channels to_power = hn::Set(d, scale * std::numbers::log2e_v<float>);
    Channels sum = hn::Zero(d);
    for (float* row = scores; row < end; row += columns) {
      const Channels power = hn::Mul(hn::Sub(run.load(row), largest), to_power);
      // Smaller shares would only bring denormal numbers into the products. A NaN passes.
      const Channels share = hn::IfThenZeroElse(hn::Lt(power, hn::Set(d, -60)), two_to_the(power));
      sum = hn::Add(sum, share);
      run.store(share, row);
    }
    const Channels inverse = hn::Div(hn::Set(d, 1), sum);
    for (float* row = scores; row < end; row += columns) {
      run.store(hn::Mul(run.load(row), inverse), row);
    }
  });
}

HWY_FLATTEN void softmax_gradient_down(const float* shares, float* gradient, int64_t rows,
                                       int64_t columns) {
  for_channel_runs(columns, [=](auto run) HWY_ATTR {
    Channels mean = hn::Zero(ChannelTag());
    for (int64_t at = 0; at < rows * columns; at += columns) {
      mean = hn::MulAdd(run.load(shares + at), run.load(gradient + at), mean);
    }
    for (int64_t at = 0; at < rows * columns; at += columns) {
      const Channels centred = hn::Sub(run.load(gradient + at), mean);
      run.store(hn::Mul(run.load(shares + at), centred), gradient + at);
    }
  });
}

}  // namespace fovea::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fovea::kernels {

HWY_EXPORT(softmax_down);
HWY_EXPORT(softmax_gradient_down);

void softmax_columns(float* scores, int64_t rows, int64_t columns, float scale) {
  FOVEA_DISPATCH(softmax_down)(scores, rows, columns, scale);
}

void softmax_gradient_columns(const float* shares, float* gradient, int64_t rows, int64_t columns) {
  FOVEA_DISPATCH(softmax_gradient_down)(shares, gradient, rows, columns);
}

}  // namespace fovea::kernels
#endif
