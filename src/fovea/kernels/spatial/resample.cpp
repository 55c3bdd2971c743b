#include "fovea/kernels/spatial/resample.h"

#include "fovea/kernels/dispatch.h"
#include "fovea/kernels/streaming.h"
#include "fovea/kernels/threads.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fovea/kernels/spatial/resample.cpp"
#include <hwy/foreach_target.h>
// Headers that are compiled once for each target come after that one.
#include <hwy/highway.h>

#include "fovea/kernels/channels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fovea::kernels::HWY_NAMESPACE {

void resample_line(const std::vector<ResampleTap>& rows, const ResampleAxis& across,
                   int64_t channels, const float* image, float* line, bool streams) {
  constexpr int64_t kPixelsAhead = 4;
  float* pixel = line;
  for (const std::vector<ResampleTap>& columns : across.taps) {
    for_channel_runs(channels, [&](auto run) HWY_ATTR {
      Channels sum = hn::Zero(ChannelTag());
      for (const ResampleTap& row : rows) {
        for (const ResampleTap& column : columns) {
          const float* source = image + (row.source * across.sources + column.source) * channels;
          __builtin_prefetch(source + run.first + kPixelsAhead * channels);
          sum =
              hn::MulAdd(hn::Set(ChannelTag(), row.weight * column.weight), run.load(source), sum);
        }
      }
      run.store(sum, pixel, streams);
    });
    pixel += channels;
  }
}

}  // namespace fovea::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fovea::kernels {

HWY_EXPORT(resample_line);

void resample(const ResampleAxis& down, const ResampleAxis& across, int64_t images,
              int64_t channels, const float* x, float* y) {
  const int64_t height = std::ssize(down.taps);
  const bool streams = is_streamed(y, images * height * std::ssize(across.taps), channels);
  // Neighbouring lines read some of the same input, so one thread takes several.
  run_tasks_in_runs(images * height, 8, [&](int64_t line, int) {
    const float* image = x + line / height * down.sources * across.sources * channels;
    float* out = y + line * std::ssize(across.taps) * channels;
    FOVEA_DISPATCH(resample_line)(down.taps[line % height], across, channels, image, out, streams);
  });
}

}  // namespace fovea::kernels
#endif
