#include "fovea/kernels/spatial/max_pool.h"

#include <algorithm>
#include <limits>

#include "fovea/kernels/dispatch.h"
#include "fovea/kernels/threads.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fovea/kernels/spatial/max_pool.cpp"
#include <hwy/foreach_target.h>
// Headers that are compiled once for each target come after that one.
#include <hwy/highway.h>

#include "fovea/kernels/channels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fovea::kernels::HWY_NAMESPACE {

/// One window along one axis: its places [begin, end) lie inside the image, at `origin` + place.
struct PoolSpan {
  int64_t origin;
  int64_t begin;
  int64_t end;
};

HWY_INLINE PoolSpan pool_span(const PoolShape& shape, int64_t output, int64_t size) {
  const int64_t origin = output * shape.stride - shape.padding;
  return {origin, std::max<int64_t>(0, -origin), std::min(shape.window, size - origin)};
}

HWY_FLATTEN void pool_line(PoolShape shape, const float* x, const float* order, int64_t line,
                           float* y, uint8_t* choices) {
  const ChannelTag d;
  const hn::RebindToSigned<ChannelTag> ints;
  const float* image = x + line / shape.out_height * shape.height * shape.width * shape.channels;
  const PoolSpan down = pool_span(shape, line % shape.out_height, shape.height);
  for (int64_t column = 0; column < shape.out_width; ++column) {
    const PoolSpan across = pool_span(shape, column, shape.width);
    const int64_t at = (line * shape.out_width + column) * shape.channels;
    for_channel_runs(shape.channels, [=](auto run) HWY_ATTR {
      const Channels factor = order != nullptr ? run.load(order) : hn::Set(d, 1);
      Channels best = hn::Set(d, -std::numeric_limits<float>::infinity());
      Channels winner = best;
      auto choice = hn::Set(ints, static_cast<int32_t>(down.begin * shape.window + across.begin));
      for (int64_t i = down.begin; i < down.end; ++i) {
        for (int64_t j = across.begin; j < across.end; ++j) {
          const int64_t pixel = (down.origin + i) * shape.width + across.origin + j;
          const Channels value = run.load(image + pixel * shape.channels);
          const Channels rank = hn::Mul(value, factor);
          const auto wins = hn::Or(hn::Gt(rank, best), hn::IsNaN(rank));
          const auto place = hn::Set(ints, static_cast<int32_t>(i * shape.window + j));
          best = hn::IfThenElse(wins, rank, best);
          winner = hn::IfThenElse(wins, value, winner);
          choice = hn::IfThenElse(hn::RebindMask(ints, wins), place, choice);
        }
      }
      run.store(winner, y + at);
      run.store_bytes(choice, choices + at);
    });
  }
}

HWY_FLATTEN void unpool_line(PoolShape shape, const float* dy, const uint8_t* choices, int64_t line,
                             float* pixels) {
  const hn::RebindToSigned<ChannelTag> ints;
  std::fill_n(pixels, shape.width * shape.channels, 0.0F);
  const int64_t padded_row = line % shape.height + shape.padding;
  // The windows that hold this line, as their line i.
  for (int64_t i = padded_row % shape.stride; i < shape.window; i += shape.stride) {
    const int64_t out_row = (padded_row - i) / shape.stride;
    if (out_row < 0 || out_row >= shape.out_height) {
      continue;
    }
    const int64_t out_line = line / shape.height * shape.out_height + out_row;
    for (int64_t column = 0; column < shape.out_width; ++column) {
      const PoolSpan across = pool_span(shape, column, shape.width);
      const int64_t at = (out_line * shape.out_width + column) * shape.channels;
      for (int64_t j = across.begin; j < across.end; ++j) {
        float* pixel = pixels + (across.origin + j) * shape.channels;
        const auto place = hn::Set(ints, static_cast<int32_t>(i * shape.window + j));
        for_channel_runs(shape.channels, [=](auto run) HWY_ATTR {
          const auto won =
              hn::RebindMask(ChannelTag(), hn::Eq(run.load_bytes(choices + at), place));
          run.store(hn::Add(run.load(pixel), hn::IfThenElseZero(won, run.load(dy + at))), pixel);
        });
      }
    }
  }
}

}  // namespace fovea::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fovea::kernels {

HWY_EXPORT(pool_line);
HWY_EXPORT(unpool_line);

void max_pool_forward(const PoolShape& shape, const float* x, const float* order, float* y,
                      uint8_t* choices) {
  // Neighbouring lines read some of the same input, so one thread takes several.
  run_tasks_in_runs(shape.images * shape.out_height, 8, [&](int64_t line, int) {
    FOVEA_DISPATCH(pool_line)(shape, x, order, line, y, choices);
  });
}

void max_pool_backward(const PoolShape& shape, const float* dy, const uint8_t* choices, float* dx) {
  run_tasks(shape.images * shape.height, [&](int64_t line, int) {
    max_pool_backward_line(shape, dy, choices, line, dx + line * shape.width * shape.channels);
  });
}

void max_pool_backward_line(const PoolShape& shape, const float* dy, const uint8_t* choices,
                            int64_t line, float* pixels) {
  FOVEA_DISPATCH(unpool_line)(shape, dy, choices, line, pixels);
}

}  // namespace fovea::kernels
#endif
