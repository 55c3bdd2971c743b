#include "fovea/kernels/optimizer.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "fovea/kernels/dispatch.h"
#include "fovea/kernels/threads.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fovea/kernels/optimizer.cpp"
#include <hwy/foreach_target.h>
// Headers that are compiled once for each target come after that one.
#include <hwy/highway.h>

#include "fovea/kernels/channels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fovea::kernels::HWY_NAMESPACE {

HWY_INLINE Channels all(double value) { return hn::Set(ChannelTag(), static_cast<float>(value)); }

/// Takes `rate` times direction(run, gradient) off the weights [begin, end).
template <typename Direction>
HWY_INLINE void descend(const UpdateRule& rule, const UpdatedTensor tensor, int64_t begin,
                        int64_t end, double rate, const Direction& direction) {
  const Channels factor = all(rule.gradient_factor);
  const Channels decay = all(rule.decouples_decay ? 0 : rule.weight_decay);
  const Channels kept = all(rule.decouples_decay ? 1 - rule.lr * rule.weight_decay : 1);
  const Channels length = all(rate);
  const Channels live_share = all(rule.live_share);
  for_channel_runs(end - begin, [&](auto run) HWY_ATTR {
    run.first += begin;
    const Channels before = run.load(tensor.weights);
    const Channels gradient =
        hn::MulAdd(before, decay, hn::Mul(run.load(tensor.gradients), factor));
    const Channels after = hn::NegMulAdd(length, direction(run, gradient), hn::Mul(before, kept));
    run.store(after, tensor.weights);
    if (tensor.averages != nullptr) {
      const Channels average = run.load(tensor.averages);
      run.store(hn::MulAdd(live_share, hn::Sub(after, average), average), tensor.averages);
    }
  });
}

HWY_FLATTEN void update_range(const UpdateRule& rule, const UpdatedTensor& tensor, int64_t begin,
                              int64_t end) {
  float* const moments = tensor.moments;
  float* const squares = tensor.squares;
  const bool nesterov = rule.nesterov;
  const Channels momentum = all(rule.momentum);
  const Channels gradient_share = all(1 - rule.momentum);
  const Channels smoothing = all(rule.smoothing);
  const Channels square_share = all(1 - rule.smoothing);
  const Channels root_correction = all(1 / std::sqrt(tensor.square_correction));
  const Channels eps = all(rule.eps);

  const auto velocity = [&](auto run, Channels push) HWY_ATTR {
    const Channels value = hn::MulAdd(run.load(moments), momentum, push);
    run.store(value, moments);
    return value;
  };
  const auto spread = [&](auto run, Channels gradient) HWY_ATTR {
    const Channels square = hn::MulAdd(hn::Mul(square_share, gradient), gradient,
                                       hn::Mul(run.load(squares), smoothing));
    run.store(square, squares);
    return hn::MulAdd(hn::Sqrt(square), root_correction, eps);
  };

  if (rule.kind == UpdateRule::Kind::adam) {
    descend(rule, tensor, begin, end, rule.lr / tensor.moment_correction,
            [&](auto run, Channels gradient) HWY_ATTR {
              return hn::Div(velocity(run, hn::Mul(gradient, gradient_share)),
                             spread(run, gradient));
            });
  } else if (rule.kind == UpdateRule::Kind::rmsprop) {
    descend(rule, tensor, begin, end, rule.lr, [&](auto run, Channels gradient) HWY_ATTR {
      const Channels scaled = hn::Div(gradient, spread(run, gradient));
      return moments != nullptr ? velocity(run, scaled) : scaled;
    });
  } else {
    descend(rule, tensor, begin, end, rule.lr, [&](auto run, Channels gradient) HWY_ATTR {
      if (moments == nullptr) {
        return gradient;
      }
      const Channels value = velocity(run, gradient);
      return nesterov ? hn::MulAdd(value, momentum, gradient) : value;
    });
  }
}

}  // namespace fovea::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fovea::kernels {

HWY_EXPORT(update_range);

void update_weights(const UpdateRule& rule, std::span<const UpdatedTensor> tensors) {
  constexpr int64_t kValuesPerTask = 1 << 16;
  std::vector<std::pair<const UpdatedTensor*, int64_t>> starts;
  for (const UpdatedTensor& tensor : tensors) {
    for (int64_t begin = 0; begin < tensor.count; begin += kValuesPerTask) {
      starts.emplace_back(&tensor, begin);
    }
  }
  run_tasks(std::ssize(starts), [&](int64_t index, int) {
    const auto [tensor, begin] = starts[index];
    FOVEA_DISPATCH(update_range)(rule, *tensor, begin,
                                 std::min(begin + kValuesPerTask, tensor->count));
  });
}

}  // namespace fovea::kernels
#endif
