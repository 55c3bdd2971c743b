#include "fovea/kernels/depthwise/gate_rows.h"

#include <algorithm>

#include "fovea/kernels/dispatch.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fovea/kernels/depthwise/gate_rows.cpp"
#include <hwy/foreach_target.h>
// Headers that are compiled once for each target come after that one.
#include <hwy/highway.h>

#include "fovea/kernels/activation-inl.h"
#include "fovea/kernels/channels-inl.h"
#include "fovea/kernels/depthwise/held_affine-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fovea::kernels::HWY_NAMESPACE {

HWY_FLATTEN void sum_activated(ChannelAffine norm, Tile x, float* sums) {
  constexpr int64_t kRows = 16;
  const auto lanes = static_cast<int64_t>(hn::Lanes(ChannelTag()));
  for (int64_t piece = 0; piece < parts_of(x.rows.size(), kRows); ++piece) {
    const Range rows = x.rows.piece(piece, kRows);
    const float* ahead = x.row(rows.end);
    for_channel_runs(norm.channels, [&](auto run) HWY_ATTR {
      const HeldAffine held(run, norm);
      Channels sum = hn::Zero(ChannelTag());
      for (int64_t row = rows.begin; row < rows.end; ++row, ahead += lanes) {
        __builtin_prefetch(ahead, 0, 2);
        sum = hn::Add(sum, held.applied(run.load(x.row(row))));
      }
      run.store(hn::Add(sum, run.load(sums)), sums);
    });
  }
}

HWY_FLATTEN void gated(ChannelAffine norm, const float* gates, const float* x, Tile y) {
  for_channel_runs(y.channels.size(), [=](auto own) HWY_ATTR {
    const decltype(own) run = {own.first + y.channels.begin, own.count};
    const HeldAffine held(run, norm);
    const Channels gate = run.load(gates);
    for (int64_t row = y.rows.begin; row < y.rows.end; ++row) {
      own.store(hn::Mul(held.applied(run.load(x + row * norm.channels)), gate), y.row(row));
    }
  });
}

HWY_FLATTEN void sum_gate_gradients(ChannelAffine norm, const float* x, Tile dy, float* sums) {
  for_channel_runs(dy.channels.size(), [=](auto own) HWY_ATTR {
    const decltype(own) run = {own.first + dy.channels.begin, own.count};
    const HeldAffine held(run, norm);
    Channels totals[kGateSums];
    for (Channels& total : totals) {
      total = hn::Zero(ChannelTag());
    }
    for (int64_t row = dy.rows.begin; row < dy.rows.end; ++row) {
      const Channels centred = held.centred(run.load(x + row * norm.channels));
      const Channels z = held.scaled(centred);
      const Channels gradient = own.load(dy.row(row));
      const Channels slope = before_activation(Activation::silu, z, hn::Set(ChannelTag(), 1));
      const Channels moment = hn::Mul(slope, centred);
      totals[0] = hn::MulAdd(gradient, activated(Activation::silu, z), totals[0]);
      totals[1] = hn::MulAdd(gradient, slope, totals[1]);
      totals[2] = hn::MulAdd(gradient, moment, totals[2]);
      totals[3] = hn::Add(slope, totals[3]);
      totals[4] = hn::Add(moment, totals[4]);
    }
    for (int64_t sum = 0; sum < kGateSums; ++sum) {
      run.store(totals[sum], sums + sum * norm.channels);
    }
  });
}

void activate_each(Activation activation, const float* z, int64_t count, float* y) {
  for_channel_runs(count,
                   [=](auto run) HWY_ATTR { run.store(activated(activation, run.load(z)), y); });
}

void each_before_activation(Activation activation, const float* z, int64_t count, float* gradient) {
  for_channel_runs(count, [=](auto run) HWY_ATTR {
    run.store(before_activation(activation, run.load(z), run.load(gradient)), gradient);
  });
}

void logistic_of_each(int64_t count, float* values) {
  for_channel_runs(count, [=](auto run) HWY_ATTR {
    const Channels z = run.load(values);
    // The clamp within logistic() would swallow a NaN.
    run.store(hn::IfThenElse(hn::IsNaN(z), z, logistic(z)), values);
  });
}

}  // namespace fovea::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fovea::kernels {

HWY_EXPORT(sum_activated);
HWY_EXPORT(gated);
HWY_EXPORT(sum_gate_gradients);
HWY_EXPORT(activate_each);
HWY_EXPORT(each_before_activation);
HWY_EXPORT(logistic_of_each);

void sum_activated_rows(const ChannelAffine& norm, const Tile& x, float* sums) {
  FOVEA_DISPATCH(sum_activated)(norm, x, sums);
}

void gate_rows(const ChannelAffine& norm, const float* gate, const float* x, const Tile& y) {
  FOVEA_DISPATCH(gated)(norm, gate, x, y);
}

void sum_gate_gradient_rows(const ChannelAffine& norm, const float* x, const Tile& dy,
                            float* sums) {
  FOVEA_DISPATCH(sum_gate_gradients)(norm, x, dy, sums);
}

void activate_values(Activation activation, const float* z, int64_t count, float* y) {
  FOVEA_DISPATCH(activate_each)(activation, z, count, y);
}

void values_before_activation(Activation activation, const float* z, int64_t count,
                              float* gradient) {
  FOVEA_DISPATCH(each_before_activation)(activation, z, count, gradient);
}

void logistic_values(int64_t count, float* values) {
  FOVEA_DISPATCH(logistic_of_each)(count, values);
}

}  // namespace fovea::kernels
#endif
