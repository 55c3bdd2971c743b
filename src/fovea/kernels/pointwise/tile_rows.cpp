#include "fovea/kernels/pointwise/tile_rows.h"

#include "fovea/kernels/dispatch.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fovea/kernels/pointwise/tile_rows.cpp"
#include <hwy/foreach_target.h>
// Headers that are compiled once for each target come after that one.
#include <hwy/highway.h>

#include "fovea/kernels/channels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fovea::kernels::HWY_NAMESPACE {

void copy_panels(const float* from, int64_t stride, int64_t rows, int64_t columns, Panels panels) {
  constexpr int64_t kRowsAhead = 4;
  const ChannelTag d;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  const int64_t whole = columns / (2 * lanes);
  const auto left = static_cast<size_t>(std::min(columns % (2 * lanes), lanes));
  const auto right = static_cast<size_t>(columns % (2 * lanes)) - left;
  for (int64_t row = 0; row < rows; ++row) {
    const float* next = from + row * stride;
    float* to = panels.data + row * 2 * lanes;
    for (int64_t panel = 0; panel < whole; ++panel, next += 2 * lanes, to += panels.panel_stride) {
      __builtin_prefetch(next + kRowsAhead * stride);
      __builtin_prefetch(next + kRowsAhead * stride + lanes);
      hn::StoreU(hn::LoadU(d, next), d, to);
      hn::StoreU(hn::LoadU(d, next + lanes), d, to + lanes);
    }
    if (left > 0) {
      hn::StoreU(hn::LoadN(d, next, left), d, to);
      hn::StoreU(right > 0 ? hn::LoadN(d, next + lanes, right) : hn::Zero(d), d, to + lanes);
    }
  }
}

void add_sums(Tile tile, float* sums) {
  float* own = sums + tile.channels.begin;
  for_channel_runs(tile.channels.size(), [=](auto run) HWY_ATTR {
    Channels sum = hn::Zero(ChannelTag());
    for (int64_t row = tile.rows.begin; row < tile.rows.end; ++row) {
      sum = hn::Add(sum, run.load(tile.row(row)));
    }
    run.store(hn::Add(run.load(own), sum), own);
  });
}

}  // namespace fovea::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fovea::kernels {

HWY_EXPORT(copy_panels);
HWY_EXPORT(add_sums);

void copy_into_panels(const float* from, int64_t stride, int64_t rows, int64_t columns,
                      const Panels& panels) {
  FOVEA_DISPATCH(copy_panels)(from, stride, rows, columns, panels);
}

void add_tile_sums(const Tile& tile, float* sums) { FOVEA_DISPATCH(add_sums)(tile, sums); }

}  // namespace fovea::kernels
#endif
