#include "fovea/kernels/mlp/mlp_steps.h"

#include <numbers>

#include "fovea/kernels/dispatch.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fovea/kernels/mlp/mlp_steps.cpp"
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

/// Calls body(run, x's row, the tile's row) for each vector of the tile.
template <typename Body>
HWY_INLINE void for_tile_and_map(const float* x, int64_t channels, Tile tile, const Body& body) {
  for (int64_t row = tile.rows.begin; row < tile.rows.end; ++row) {
    const float* from = x + row * channels + tile.channels.begin;
    for_channel_runs(tile.channels.size(),
                     [&](auto run) HWY_ATTR { body(run, from, tile.row(row)); });
  }
}

HWY_FLATTEN void gelu_into_tile(const float* x, int64_t channels, Tile tile) {
  for_tile_and_map(x, channels, tile, [](auto run, const float* from, float* to) HWY_ATTR {
    const Channels value = run.load(from);
    run.store(hn::Mul(value, NormalAt(value).below), to);
  });
}

HWY_FLATTEN void gelu_slope_into_tile(const float* x, int64_t channels, Tile tile) {
  constexpr auto kPeakDensity = static_cast<float>(std::numbers::inv_sqrtpi / std::numbers::sqrt2);
  for_tile_and_map(x, channels, tile, [](auto run, const float* from, float* to) HWY_ATTR {
    const Channels value = run.load(from);
    const NormalAt normal(value);
    const Channels slope =
        hn::MulAdd(hn::Mul(value, hn::Set(ChannelTag(), kPeakDensity)), normal.bell, normal.below);
    run.store(hn::Mul(run.load(to), slope), to);
  });
}

void shift_and_scale_tile(const float* bias, const float* gamma, Tile tile) {
  for_channel_runs(tile.channels.size(), [=](auto run) HWY_ATTR {
    const Channels shift = run.load(bias + tile.channels.begin);
    const Channels scale = run.load(gamma + tile.channels.begin);
    for (int64_t row = tile.rows.begin; row < tile.rows.end; ++row) {
      run.store(hn::Mul(hn::Add(run.load(tile.row(row)), shift), scale), tile.row(row));
    }
  });
}

void scale_run(const float* from, int64_t count, float factor, float* to) {
  for_channel_runs(count, [=](auto run) HWY_ATTR {
    run.store(hn::Mul(run.load(from), hn::Set(ChannelTag(), factor)), to);
  });
}

float dot_of_runs(const float* left, const float* right, int64_t count) {
  Channels sum = hn::Zero(ChannelTag());
  for_channel_runs(
      count, [&](auto run) HWY_ATTR { sum = hn::MulAdd(run.load(left), run.load(right), sum); });
  return hn::ReduceSum(ChannelTag(), sum);
}

}  // namespace fovea::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fovea::kernels {

HWY_EXPORT(gelu_into_tile);
HWY_EXPORT(gelu_slope_into_tile);
HWY_EXPORT(shift_and_scale_tile);
HWY_EXPORT(scale_run);
HWY_EXPORT(dot_of_runs);

void fill_with_gelu(const float* x, int64_t channels, const Tile& tile) {
  FOVEA_DISPATCH(gelu_into_tile)(x, channels, tile);
}

void multiply_by_gelu_slope(const float* x, int64_t channels, const Tile& tile) {
  FOVEA_DISPATCH(gelu_slope_into_tile)(x, channels, tile);
}

void shift_and_scale(const float* bias, const float* gamma, const Tile& tile) {
  FOVEA_DISPATCH(shift_and_scale_tile)(bias, gamma, tile);
}

void scale_values(const float* from, int64_t count, float factor, float* to) {
  FOVEA_DISPATCH(scale_run)(from, count, factor, to);
}

float dot_product(const float* left, const float* right, int64_t count) {
  return FOVEA_DISPATCH(dot_of_runs)(left, right, count);
}

}  // namespace fovea::kernels
#endif
