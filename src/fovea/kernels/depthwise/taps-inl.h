// The multiply-adds of a depthwise convolution, on lines of whole vectors. For kernel files only.
#if defined(FOVEA_KERNELS_DEPTHWISE_TAPS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEA_KERNELS_DEPTHWISE_TAPS_INL_H
#undef FOVEA_KERNELS_DEPTHWISE_TAPS_INL_H
#else
#define FOVEA_KERNELS_DEPTHWISE_TAPS_INL_H
#endif

#include <hwy/highway.h>

#include "fovea/kernels/channels-inl.h"
#include "fovea/kernels/depthwise/strips.h"

HWY_BEFORE_NAMESPACE();
namespace fovea::kernels::HWY_NAMESPACE {

constexpr int64_t kStripLanes = hn::MaxLanes(ChannelTag());

HWY_INLINE Channels load_pixel(const float* line, int64_t pixel) {
  return hn::Load(ChannelTag(), line + pixel * kStripLanes);
}

HWY_INLINE void store_pixel(Channels values, float* line, int64_t pixel) {
  hn::Store(values, ChannelTag(), line + pixel * kStripLanes);
}

HWY_INLINE void add_to_pixel(Channels values, float* line, int64_t pixel) {
  store_pixel(hn::Add(load_pixel(line, pixel), values), line, pixel);
}

/// The lines of the ring that one row of results is made from.
struct RingRows {
  const float* ring;
  int64_t line_floats;
  int64_t line_mask;
  Range rows;
  /// Where the taps of the first of them start, and how far on those of the next.
  int64_t first_tap;
  int64_t tap_step;

  /// Calls body(pixels, first tap) for each run of taps, with the block that starts at `pixel`.
  template <typename Body>
  HWY_INLINE void for_runs(const RowTaps& taps, int64_t pixel, const Body& body) const {
    for (int64_t run = 0; run < taps.runs; ++run) {
      const float* column =
          ring + (taps.first_column + pixel * taps.step + run * taps.taps) * kStripLanes;
      int64_t tap = first_tap + taps.first_tap + run * taps.taps * taps.tap_step;
      for (int64_t row = rows.begin; row < rows.end; ++row, tap += tap_step) {
        body(column + (row & line_mask) * line_floats, tap);
      }
    }
  }
};

/// Calls body(pixel, tap, value) for each pair of a block, and loads each value once.
template <int Taps, int Step, int Block, typename Body>
HWY_INLINE void for_block_taps(const float* pixels, const Body& body) {
#pragma GCC unroll 32
  for (int column = 0; column < (Block - 1) * Step + Taps; ++column) {
    Channels value = load_pixel(pixels, column);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE2
    // Else the compiler loads it again for each tap.
    asm("" : "+v"(value.raw));
#endif
#pragma GCC unroll 8
    for (int tap = 0; tap < Taps; ++tap) {
      if (column >= tap && (column - tap) % Step == 0 && (column - tap) / Step < Block) {
        body((column - tap) / Step, tap, value);
      }
    }
  }
}

/// Writes every `spacing`-th pixel of `result`.
template <int Taps, int Step, int Block>
HWY_NOINLINE HWY_FLATTEN void correlate_blocks(const RingRows& source, const RowTaps& taps,
                                               const float* weight, float* result,
                                               int64_t spacing) {
  for (int64_t first = 0; first < taps.blocks * Block; first += Block) {
    Channels sums[Block];
#pragma GCC unroll 8
    for (int pixel = 0; pixel < Block; ++pixel) {
      sums[pixel] = hn::Zero(ChannelTag());
    }
    source.for_runs(taps, first, [&](const float* pixels, int64_t first_tap) HWY_ATTR {
      Channels weights[Taps];
#pragma GCC unroll 8
      for (int tap = 0; tap < Taps; ++tap) {
        weights[tap] = load_pixel(weight, first_tap + tap * taps.tap_step);
      }
      for_block_taps<Taps, Step, Block>(pixels, [&](int pixel, int tap, Channels value) HWY_ATTR {
        sums[pixel] = hn::MulAdd(value, weights[tap], sums[pixel]);
      });
    });
#pragma GCC unroll 8
    for (int pixel = 0; pixel < Block; ++pixel) {
      store_pixel(sums[pixel], result, (first + pixel) * spacing);
    }
  }
}

/// Adds to each tap of `weight_grad` its products with every `spacing`-th pixel of `x`.
template <int Taps, int Block>
HWY_NOINLINE HWY_FLATTEN void sum_tap_blocks(const RingRows& source, const RowTaps& taps,
                                             const float* x, float* weight_grad, int64_t spacing) {
  // Copies, as the compiler must expect a vector store to change anything.
  const RingRows rows = source;
  const RowTaps row = taps;
  for (int64_t first = 0; first < row.blocks * Block; first += Block) {
    Channels inputs[Block];
#pragma GCC unroll 8
    for (int pixel = 0; pixel < Block; ++pixel) {
      inputs[pixel] = load_pixel(x, (first + pixel) * spacing);
    }
    rows.for_runs(row, first, [&](const float* pixels, int64_t first_tap) HWY_ATTR {
      Channels sums[Taps];
      for_block_taps<Taps, 1, Block>(pixels, [&](int pixel, int tap, Channels value) HWY_ATTR {
        sums[tap] =
            pixel == 0 ? hn::Mul(value, inputs[0]) : hn::MulAdd(value, inputs[pixel], sums[tap]);
      });
#pragma GCC unroll 8
      for (int tap = 0; tap < Taps; ++tap) {
        add_to_pixel(sums[tap], weight_grad, first_tap + tap * row.tap_step);
      }
    });
  }
}

using TapLoop = void (*)(const RingRows&, const RowTaps&, const float*, float*, int64_t);

struct TapLoops {
  TapLoop correlate;
  /// Only for a step of 1.
  TapLoop sum_taps;
};

template <int Taps = kMostTaps, int Block = kMostBlock>
TapLoops tap_loops(const RowTaps& taps) {
  if constexpr (Taps > 1) {
    if (taps.taps < Taps) {
      return tap_loops<Taps - 1, Block>(taps);
    }
  }
  if constexpr (Block == kMostBlock) {
    if (taps.block < Block) {
      return tap_loops<Taps, Block - 1>(taps);
    }
  }
  return {taps.step == 1 ? correlate_blocks<Taps, 1, Block> : correlate_blocks<Taps, 2, Block>,
          sum_tap_blocks<Taps, Block>};
}

}  // namespace fovea::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
