#include "fovea/kernels/spatial/resample.h"

#include <algorithm>

#include "fovea/kernels/dispatch.h"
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
                   int64_t channels, const float* image, float* line) {
  std::fill_n(line, std::ssize(across.taps) * channels, 0.0F);
  for (const ResampleTap& row : rows) {
    float* pixel = line;
    for (const std::vector<ResampleTap>& columns : across.taps) {
      for (const ResampleTap& column : columns) {
        const float* source = image + (row.source * across.sources + column.source) * channels;
        const Channels weight = hn::Set(ChannelTag(), row.weight * column.weight);
        for_channel_runs(channels, [=](auto run) HWY_ATTR {
          run.store(hn::MulAdd(weight, run.load(source), run.load(pixel)), pixel);
        });
      }
      pixel += channels;
    }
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
  run_tasks(images * height, [&](int64_t line, int) {
    const float* image = x + line / height * down.sources * across.sources * channels;
    float* out = y + line * std::ssize(across.taps) * channels;
    FOVEA_DISPATCH(resample_line)(down.taps[line % height], across, channels, image, out);
  });
}

}  // namespace fovea::kernels
#endif
