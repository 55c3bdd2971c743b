#include "fovea/kernels/mlp/gelu.h"

#include <numbers>

#include "fovea/kernels/dispatch.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fovea/kernels/mlp/gelu.cpp"
#include <hwy/foreach_target.h>
// Headers that are compiled once for each target come after that one.
#include <hwy/highway.h>

#include "fovea/kernels/activation-inl.h"
#include "fovea/kernels/channels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fovea::kernels::HWY_NAMESPACE {

/// The standard normal distribution at x. One exponential serves GELU and its slope.
struct NormalAt {
  HWY_INLINE explicit NormalAt(Channels x) {
    const ChannelTag d;
    const Channels one = hn::Set(d, 1);
    const Channels square = hn::Mul(x, x);
    // Beyond 8 the tail is under 1e-15. Dropping it keeps denormal numbers from the products.
    bell = hn::IfThenZeroElse(
        hn::Gt(square, hn::Set(d, 64)),
        two_to_the(hn::Mul(square, hn::Set(d, -std::numbers::log2e_v<float> / 2))));
    // The tail is the bell times a polynomial in t, fitted to keep GELU within 4e-8.
    const Channels t = hn::Div(one, hn::MulAdd(hn::Abs(x), hn::Set(d, 0.2859375F), one));
    Channels ratio = hn::Set(d, -9.627987317e-2F);
    for (const float term :
         {3.275978068e-1F, -1.497517363e-1F, 2.135511701e-1F, 8.836320851e-2F, 1.165194137e-1F}) {
      ratio = hn::MulAdd(ratio, t, hn::Set(d, term));
    }
    const Channels tail = hn::Mul(ratio, hn::Mul(t, bell));
    below = hn::IfThenElse(hn::Lt(x, hn::Zero(d)), tail, hn::Sub(one, tail));
  }

  Channels bell;   ///< exp(-x^2 / 2)
  Channels below;  ///< The share of the distribution.
};

HWY_FLATTEN void apply_gelu(const float* x, int64_t count, float* y) {
  for_channel_runs(count, [=](auto run) HWY_ATTR {
    const Channels value = run.load(x);
    run.store(hn::Mul(value, NormalAt(value).below), y);
  });
}

HWY_FLATTEN void apply_gelu_slope(const float* x, const float* dy, int64_t count, float* dx) {
  constexpr auto kPeakDensity = static_cast<float>(std::numbers::inv_sqrtpi / std::numbers::sqrt2);
  for_channel_runs(count, [=](auto run) HWY_ATTR {
    const Channels value = run.load(x);
    const NormalAt normal(value);
    const Channels slope =
        hn::MulAdd(hn::Mul(value, hn::Set(ChannelTag(), kPeakDensity)), normal.bell, normal.below);
    run.store(hn::Mul(run.load(dy), slope), dx);
  });
}

}  // namespace fovea::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fovea::kernels {

HWY_EXPORT(apply_gelu);
HWY_EXPORT(apply_gelu_slope);

void gelu_values(const float* x, int64_t count, float* y) {
  FOVEA_DISPATCH(apply_gelu)(x, count, y);
}

void gelu_gradients(const float* x, const float* dy, int64_t count, float* dx) {
  FOVEA_DISPATCH(apply_gelu_slope)(x, dy, count, dx);
}

}  // namespace fovea::kernels
#endif
