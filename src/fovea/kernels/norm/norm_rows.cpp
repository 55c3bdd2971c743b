#include "fovea/kernels/norm/norm_rows.h"

#include <algorithm>
#include <type_traits>

#include "fovea/kernels/dispatch.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fovea/kernels/norm/norm_rows.cpp"
#include <hwy/foreach_target.h>
// Headers that are compiled once for each target come after that one.
#include <hwy/highway.h>

#include "fovea/kernels/activation-inl.h"
#include "fovea/kernels/channels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fovea::kernels::HWY_NAMESPACE {

/// One vector of channels in a few rows, for which factors and sums stay in registers.
template <typename Run>
struct Strip {
  Run run;  ///< Among the channels of the map.
  Range rows;
  bool is_first;
  int64_t ahead;  ///< From a value of a map to one that is soon needed.

  HWY_INLINE Channels read(const float* pixel) const {
    __builtin_prefetch(pixel + run.first + ahead);
    return run.load(pixel);
  }

  HWY_INLINE void add_to(float* sums, Channels sum) const {
    run.store(is_first ? sum : hn::Add(run.load(sums), sum), sums);
  }
};

/// Calls body(strip, own), where `own` is the strip's run among the channels of the tile.
template <typename Body>
HWY_INLINE void for_strips(const Tile& tile, int64_t channels, const Body& body) {
  constexpr int64_t kPageFloats = 1024;
  const int64_t width = tile.channels.size();
  const int64_t height = std::clamp<int64_t>(kPageFloats / width, 4, 32);
  const int64_t ahead = width == channels ? 2 * height * width : width;
  for (int64_t row = tile.rows.begin; row < tile.rows.end; row += height) {
    const Range rows = {row, std::min(row + height, tile.rows.end)};
    for_channel_runs(width, [&](auto own) HWY_ATTR {
      const decltype(own) run = {own.first + tile.channels.begin, own.count};
      body(Strip<decltype(own)>{run, rows, row == tile.rows.begin, ahead}, own);
    });
  }
}

/// Calls `body` with the activation as a constant, so that its loops do not branch on it.
template <typename Body>
HWY_INLINE void with_constant(Activation activation, const Body& body) {
  if (activation == Activation::none) {
    body(std::integral_constant<Activation, Activation::none>());
  } else if (activation == Activation::relu) {
    body(std::integral_constant<Activation, Activation::relu>());
  } else if (activation == Activation::silu) {
    body(std::integral_constant<Activation, Activation::silu>());
  } else {
    body(std::integral_constant<Activation, Activation::leaky_relu>());
  }
}

HWY_FLATTEN void sum_deviations(Tile x, int64_t channels, float* sums) {
  for_strips(x, channels, [=](auto strip, auto own) HWY_ATTR {
    const Channels origin = own.load(x.data);
    Channels sum = hn::Zero(ChannelTag());
    Channels squares = sum;
    for (int64_t row = strip.rows.begin; row < strip.rows.end; ++row) {
      __builtin_prefetch(x.row(row) + own.first + strip.ahead);
      const Channels deviation = hn::Sub(own.load(x.row(row)), origin);
      sum = hn::Add(sum, deviation);
      squares = hn::MulAdd(deviation, deviation, squares);
    }
    strip.run.store(origin, sums);
    strip.add_to(sums + channels, sum);
    strip.add_to(sums + 2 * channels, squares);
  });
}

HWY_FLATTEN void normalize(ChannelAffine affine, const float* x, const float* residual, Tile y,
                           float* copy) {
  const bool streams_y = y.is_in_map && affine.streams(y.data);
  const bool streams_copy = affine.streams(copy);
  with_constant(affine.activation, [=](auto activation) HWY_ATTR {
    for_strips(y, affine.channels, [=](auto strip, auto own) HWY_ATTR {
      const Channels mean = strip.run.load(affine.mean);
      const Channels scale = strip.run.load(affine.scale);
      const Channels bias = strip.run.load(affine.bias);
      for (int64_t row = strip.rows.begin; row < strip.rows.end; ++row) {
        const int64_t at = row * affine.channels;
        Channels z = hn::MulAdd(hn::Sub(strip.read(x + at), mean), scale, bias);
        if (residual != nullptr) {
          z = hn::Add(z, strip.read(residual + at));
        }
        z = activated(activation, z);
        own.store(z, y.row(row), streams_y);
        if (copy != nullptr) {
          strip.run.store(z, copy + at, streams_copy);
        }
      }
    });
  });
}

HWY_FLATTEN void sum_gradients(ChannelAffine affine, GradientMaps maps, Tile dy, float* sums) {
  // In place, its lines are in cache already.
  const bool streams = affine.streams(maps.g) && maps.g != maps.addend && !dy.lies_in(maps.g);
  with_constant(affine.activation, [=](auto activation) HWY_ATTR {
    for_strips(dy, affine.channels, [=](auto strip, auto own) HWY_ATTR {
      const Channels mean = strip.run.load(affine.mean);
      const Channels scale = strip.run.load(affine.scale);
      const Channels bias = strip.run.load(affine.bias);
      Channels sum = hn::Zero(ChannelTag());
      Channels products = sum;
      for (int64_t row = strip.rows.begin; row < strip.rows.end; ++row) {
        const int64_t at = row * affine.channels;
        const Channels centred = hn::Sub(strip.read(maps.x + at), mean);
        const Channels z =
            maps.y != nullptr ? strip.read(maps.y + at) : hn::MulAdd(centred, scale, bias);
        __builtin_prefetch(dy.row(row) + own.first + strip.ahead);
        Channels gradient = own.load(dy.row(row));
        if (maps.addend != nullptr) {
          gradient = hn::Add(gradient, strip.read(maps.addend + at));
        }
        gradient = before_activation(activation, z, gradient);
        if (maps.g != nullptr) {
          strip.run.store(gradient, maps.g + at, streams);
        }
        sum = hn::Add(sum, gradient);
        products = hn::MulAdd(gradient, centred, products);
      }
      strip.add_to(sums, sum);
      strip.add_to(sums + affine.channels, products);
    });
  });
}

HWY_FLATTEN void input_gradients(ChannelAffine affine, const float* slopes, const float* offsets,
                                 const float* x, const float* dy, Tile dx) {
  const bool streams = dx.is_in_map && affine.streams(dx.data) && !dx.lies_in(dy);
  with_constant(affine.activation, [=](auto activation) HWY_ATTR {
    for_strips(dx, affine.channels, [=](auto strip, auto own) HWY_ATTR {
      const Channels mean = strip.run.load(affine.mean);
      const Channels scale = strip.run.load(affine.scale);
      const Channels bias = strip.run.load(affine.bias);
      const Channels slope = strip.run.load(slopes);
      const Channels offset = strip.run.load(offsets);
      for (int64_t row = strip.rows.begin; row < strip.rows.end; ++row) {
        const int64_t at = row * affine.channels;
        const Channels centred = hn::Sub(strip.read(x + at), mean);
        const Channels gradient =
            before_activation(activation, hn::MulAdd(centred, scale, bias), strip.read(dy + at));
        own.store(hn::MulAdd(gradient, scale, hn::MulAdd(centred, slope, offset)), dx.row(row),
                  streams);
      }
    });
  });
}

}  // namespace fovea::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fovea::kernels {

HWY_EXPORT(sum_deviations);
HWY_EXPORT(normalize);
HWY_EXPORT(sum_gradients);
HWY_EXPORT(input_gradients);

void sum_deviation_rows(const Tile& x, int64_t channels, float* sums) {
  FOVEA_DISPATCH(sum_deviations)(x, channels, sums);
}

void normalize_rows(const ChannelAffine& affine, const float* x, const float* residual,
                    const Tile& y, float* copy) {
  FOVEA_DISPATCH(normalize)(affine, x, residual, y, copy);
}

void sum_gradient_rows(const ChannelAffine& affine, const GradientMaps& maps, const Tile& dy,
                       float* sums) {
  FOVEA_DISPATCH(sum_gradients)(affine, maps, dy, sums);
}

void input_gradient_rows(const ChannelAffine& affine, const float* slope, const float* offset,
                         const float* x, const float* dy, const Tile& dx) {
  FOVEA_DISPATCH(input_gradients)(affine, slope, offset, x, dy, dx);
}

}  // namespace fovea::kernels
#endif
