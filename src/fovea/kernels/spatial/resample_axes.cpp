#include <algorithm>

#include "fovea/kernels/spatial/resample.h"

namespace fovea::kernels {

ResampleAxis linear_axis(int64_t from, int64_t to) {
  ResampleAxis axis{from, std::vector<std::vector<ResampleTap>>(to)};
  const float step = static_cast<float>(from) / static_cast<float>(to);
  for (int64_t i = 0; i < to; ++i) {
    const float place = std::max(step * (static_cast<float>(i) + 0.5F) - 0.5F, 0.0F);
    const int64_t before = std::min(static_cast<int64_t>(place), from - 1);
    const float beyond = before + 1 < from ? place - static_cast<float>(before) : 0;
    axis.taps[i].push_back({before, 1 - beyond});
    if (beyond > 0) {
      axis.taps[i].push_back({before + 1, beyond});
    }
  }
  return axis;
}

ResampleAxis nearest_axis(int64_t from, int64_t to) {
  ResampleAxis axis{from, std::vector<std::vector<ResampleTap>>(to)};
  const float step = static_cast<float>(from) / static_cast<float>(to);
  for (int64_t i = 0; i < to; ++i) {
    const auto source = static_cast<int64_t>(static_cast<float>(i) * step);
    axis.taps[i].push_back({std::min(source, from - 1), 1});
  }
  return axis;
}

ResampleAxis mean_axis(int64_t from, int64_t window) {
  ResampleAxis axis{from, std::vector<std::vector<ResampleTap>>(from / window)};
  for (int64_t source = 0; source < from / window * window; ++source) {
    axis.taps[source / window].push_back({source, 1 / static_cast<float>(window)});
  }
  return axis;
}

ResampleAxis strided_axis(int64_t from, int64_t stride) {
  ResampleAxis axis{from, {}};
  for (int64_t source = 0; source < from; source += stride) {
    axis.taps.push_back({{source, 1}});
  }
  return axis;
}

ResampleAxis transposed_axis(const ResampleAxis& axis) {
  ResampleAxis back{std::ssize(axis.taps), std::vector<std::vector<ResampleTap>>(axis.sources)};
  for (int64_t i = 0; i < back.sources; ++i) {
    for (const ResampleTap& tap : axis.taps[i]) {
      back.taps[tap.source].push_back({i, tap.weight});
    }
  }
  return back;
}

}  // namespace fovea::kernels
