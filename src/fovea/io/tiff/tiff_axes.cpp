#include "fovea/io/tiff/tiff_axes.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"

namespace fovea {
namespace {

bool is_picture_resolution(double resolution, double unit_millimetres) {
  if (unit_millimetres == kMillimetresPerInch) {
    return resolution <= 1200;
  }
  // The same in centimetres, where writers often round.
  return unit_millimetres == 10 &&
         std::ranges::any_of(std::array{72, 96, 150, 300, 600}, [&](int dots) {
           const double usual = dots / 2.54;
           return std::abs(resolution - usual) < 0.1 || resolution == std::round(usual) ||
                  resolution == std::floor(usual);
         });
}

}  // namespace

std::int64_t axis_size(const TiffAxes& axes, char name) {
  std::int64_t size = 1;
  for (const TiffAxis& axis : axes) {
    size *= axis.name == name ? axis.size : 1;
  }
  return size;
}

std::int64_t frame_count(const TiffAxes& axes) {
  return axis_size(axes, 'Q') * axis_size(axes, 'T') * axis_size(axes, 'Z');
}

std::int64_t plane_count(const TiffAxes& axes) {
  double count = 1;
  for (const TiffAxis& axis : axes) {
    count *= static_cast<double>(axis.size);
  }
  if (count > kMaxTiffPlanes) {
    throw InputError("the description declares {:.0f} planes; the limit is {}", count,
                     kMaxTiffPlanes);
  }
  return static_cast<std::int64_t>(count);
}

PlanePlace place_of_plane(const TiffAxes& axes, std::int64_t plane) {
  const auto index_along = [&](char name) {
    std::int64_t rest = plane;
    std::int64_t index = 0;
    std::int64_t step = 1;
    for (std::size_t axis = axes.size(); axis-- > 0;) {
      if (axes[axis].name == name) {
        index += rest % axes[axis].size * step;
        step *= axes[axis].size;
      }
      rest /= axes[axis].size;
    }
    return index;
  };
  const std::int64_t time = (index_along('Q') * axis_size(axes, 'T')) + index_along('T');
  return {(time * axis_size(axes, 'Z')) + index_along('Z'), index_along('C')};
}

std::optional<double> pixel_size_of(float resolution, double unit_millimetres) {
  if (!std::isfinite(resolution) || resolution <= 0 ||
      is_picture_resolution(resolution, unit_millimetres)) {
    return std::nullopt;
  }
  // libtiff keeps only a float, whose noise would turn 0.65 into 0.650000012.
  const double size = unit_millimetres / resolution;
  const double round_size = parse_real(fmt::format("{:.5g}", size)).value_or(size);
  return std::abs(round_size - size) < 2e-7 * size ? round_size : size;
}

}  // namespace fovea
