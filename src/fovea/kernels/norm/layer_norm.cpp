#include "fovea/kernels/norm/layer_norm.h"

#include <algorithm>
#include <cmath>

#include "fovea/kernels/conv/workspace.h"
#include "fovea/kernels/dispatch.h"
#include "fovea/kernels/threads.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fovea/kernels/norm/layer_norm.cpp"
#include <hwy/foreach_target.h>
// Headers that are compiled once for each target come after that one.
#include <hwy/highway.h>

#include "fovea/kernels/channels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fovea::kernels::HWY_NAMESPACE {

/// The mean of term(run) over a row, in every lane.
template <typename Term>
HWY_INLINE Channels mean_over_row(int64_t channels, const Term& term) {
  const ChannelTag d;
  Channels sum = hn::Zero(d);
  for_channel_runs(channels, [&](auto run) HWY_ATTR {
    sum = hn::Add(sum, hn::IfThenElseZero(hn::FirstN(d, run.count), term(run)));
  });
  return hn::Mul(hn::SumOfLanes(d, sum), hn::Set(d, 1 / static_cast<float>(channels)));
}

struct StandardRow {
  HWY_INLINE StandardRow(const LayerNorm& norm, const float* row) : x(row) {
    mean = mean_over_row(norm.channels, [&](auto run) HWY_ATTR { return run.load(x); });
    const Channels variance = mean_over_row(norm.channels, [&](auto run) HWY_ATTR {
      const Channels centred = hn::Sub(run.load(x), mean);
      return hn::Mul(centred, centred);
    });
    inverse_deviation = hn::Set(ChannelTag(), 1 / std::sqrt(hn::GetLane(variance) + norm.eps));
  }

  template <typename Run>
  HWY_INLINE Channels operator[](Run run) const {
    return hn::Mul(hn::Sub(run.load(x), mean), inverse_deviation);
  }

  Channels mean;
  Channels inverse_deviation;
  const float* x;
};

HWY_FLATTEN void normalize_each_row(LayerNorm norm, int64_t rows, const float* x, float* y) {
  for (int64_t at = 0; at < rows * norm.channels; at += norm.channels) {
    const StandardRow standard(norm, x + at);
    for_channel_runs(norm.channels, [&](auto run) HWY_ATTR {
      run.store(hn::MulAdd(standard[run], run.load(norm.weight), run.load(norm.bias)), y + at);
    });
  }
}

HWY_FLATTEN void gradient_of_each_row(LayerNorm norm, int64_t rows, const float* x, const float* dy,
                                      float* dx, float* sums) {
  float* bias_sums = sums + norm.channels;
  for (int64_t at = 0; at < rows * norm.channels; at += norm.channels) {
    const StandardRow standard(norm, x + at);
    const auto weighted = [&](auto run) HWY_ATTR {
      return hn::Mul(run.load(dy + at), run.load(norm.weight));
    };
    const Channels offset = mean_over_row(norm.channels, weighted);
    const Channels slope = mean_over_row(
        norm.channels, [&](auto run) HWY_ATTR { return hn::Mul(weighted(run), standard[run]); });
    for_channel_runs(norm.channels, [&](auto run) HWY_ATTR {
      const Channels z = standard[run];
      const Channels gradient = run.load(dy + at);
      const Channels centred = hn::NegMulAdd(z, slope, hn::Sub(weighted(run), offset));
      run.store(hn::MulAdd(gradient, z, run.load(sums)), sums);
      run.store(hn::Add(gradient, run.load(bias_sums)), bias_sums);
      run.store(hn::Mul(centred, standard.inverse_deviation), dx + at);
    });
  }
}

}  // namespace fovea::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fovea::kernels {
namespace {

int64_t rows_of_task(const LayerNorm& norm) {
  return std::clamp<int64_t>(32768 / norm.channels, 32, 256);
}

}  // namespace

HWY_EXPORT(normalize_each_row);
HWY_EXPORT(gradient_of_each_row);

void layer_norm_forward(const LayerNorm& norm, int64_t rows, const float* x, float* y) {
  const auto normalize = FOVEA_DISPATCH(normalize_each_row);
  run_tasks(parts_of(rows, rows_of_task(norm)), [&](int64_t task, int) {
    const Range block = Range{0, rows}.piece(task, rows_of_task(norm));
    const int64_t at = block.begin * norm.channels;
    normalize(norm, block.size(), x + at, y + at);
  });
}

void layer_norm_backward(const LayerNorm& norm, int64_t rows, const float* x, const float* dy,
                         float* dx, float* affine_grad) {
  const auto gradient = FOVEA_DISPATCH(gradient_of_each_row);
  const int64_t tasks = parts_of(rows, rows_of_task(norm));
  const int64_t floats = 2 * norm.channels;
  Workspace workspace;
  const PerThread own_sums(workspace, floats);
  float* sums = workspace.take(tasks * floats);
  run_tasks(tasks, [&](int64_t task, int thread) {
    const Range block = Range{0, rows}.piece(task, rows_of_task(norm));
    const int64_t at = block.begin * norm.channels;
    std::fill_n(own_sums[thread], floats, 0.F);
    gradient(norm, block.size(), x + at, dy + at, dx + at, own_sums[thread]);
    std::copy_n(own_sums[thread], floats, sums + task * floats);
  });
  add_parts(sums, 1, tasks, floats, 1, affine_grad);
}

}  // namespace fovea::kernels
#endif
