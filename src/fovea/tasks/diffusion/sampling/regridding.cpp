#include "fovea/tasks/diffusion/sampling/regridding.h"

#include <algorithm>

#include "fovea/data/transform/axis_filter.h"

namespace fovea::diffusion {
namespace {

AxisTaps point_taps(std::int64_t from, std::int64_t to) {
  AxisTaps taps{.count = 2};
  for (std::int64_t point = 0; point < to; ++point) {
    const std::int64_t below = std::max<std::int64_t>(std::min(point * from / to, from - 2), 0);
    const auto share = static_cast<float>(
        (static_cast<double>(point * from) / static_cast<double>(to)) - static_cast<double>(below));
    taps.sources.insert(taps.sources.end(), {below, std::min(below + 1, from - 1)});
    taps.weights.insert(taps.weights.end(), {1 - share, share});
  }
  return taps;
}

}  // namespace

at::Tensor regridded(const at::Tensor& fields, std::int64_t height, std::int64_t width) {
  const std::int64_t last = fields.dim() - 1;
  return filter_axis(filter_axis(fields, last - 1, point_taps(fields.size(-2), height)), last,
                     point_taps(fields.size(-1), width));
}

}  // namespace fovea::diffusion
