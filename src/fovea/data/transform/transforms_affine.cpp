#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "fovea/base/error.h"
#include "fovea/data/transform/pixel_values.h"
#include "fovea/data/transform/transforms.h"

namespace fovea {
namespace {

template <typename Value, typename Count>
struct WarpSource {
  const Value* values;
  std::int64_t height;
  std::int64_t width;
  Count channels;
  /// One pixel of the fill value.
  const Value* outside;

  const Value* pixel(std::int64_t row, std::int64_t column) const {
    const bool inside = row >= 0 && row < height && column >= 0 && column < width;
    return inside ? values + (row * width + column) * channels : outside;
  }

  void sample(ImagePoint point, Sampling sampling, Value* target) const {
    // Counted from the centre of the pixel before the first, so that truncation rounds down.
    const double x = point.x + 0.5;
    const double y = point.y + 0.5;
    if (!(x > 0 && y > 0 && x < static_cast<double>(width + 1) &&
          y < static_cast<double>(height + 1))) {
      std::copy_n(outside, static_cast<std::int64_t>(channels), target);
      return;
    }
    const auto column = static_cast<std::int64_t>(x);
    const auto row = static_cast<std::int64_t>(y);
    const auto right = static_cast<float>(x - static_cast<double>(column));
    const auto below = static_cast<float>(y - static_cast<double>(row));
    if (sampling == Sampling::nearest) {
      std::copy_n(pixel(below < 0.5F ? row - 1 : row, right < 0.5F ? column - 1 : column),
                  static_cast<std::int64_t>(channels), target);
      return;
    }
    const Value* top_left = pixel(row - 1, column - 1);
    const Value* top_right = pixel(row - 1, column);
    const Value* bottom_left = pixel(row, column - 1);
    const Value* bottom_right = pixel(row, column);
    const auto mix = [](float from, float to, float share) { return from + share * (to - from); };
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      target[channel] = to_pixel_value<Value>(
          mix(mix(top_left[channel], top_right[channel], right),
              mix(bottom_left[channel], bottom_right[channel], right), below));
    }
  }
};

}  // namespace

Affine Affine::shift(double x, double y) { return {.x0 = x, .y0 = y}; }

Affine Affine::zoom(double x_factor, double y_factor, ImagePoint centre) {
  return shift(-centre.x, -centre.y).then({x_factor, 0, centre.x, 0, y_factor, centre.y});
}

Affine Affine::rotation(double degrees, ImagePoint centre) {
  const double cosine = std::cos(degrees * std::numbers::pi / 180);
  const double sine = std::sin(degrees * std::numbers::pi / 180);
  return shift(-centre.x, -centre.y).then({cosine, sine, centre.x, -sine, cosine, centre.y});
}

Affine Affine::then(const Affine& next) const {
  const ImagePoint origin = next({x0, y0});
  return {next.xx * xx + next.xy * yx, next.xx * xy + next.xy * yy, origin.x,
          next.yx * xx + next.yy * yx, next.yx * xy + next.yy * yy, origin.y};
}

Affine Affine::inverse() const {
  const double determinant = xx * yy - xy * yx;
  if (!std::isnormal(determinant)) {
    throw Error("an affine map that flattens the image cannot be undone");
  }
  return shift(-x0, -y0).then(
      {yy / determinant, -xy / determinant, 0, -yx / determinant, xx / determinant, 0});
}

ImagePoint Affine::operator()(ImagePoint point) const {
  return {xx * point.x + xy * point.y + x0, yx * point.x + yy * point.y + y0};
}

at::Tensor warp_affine(const at::Tensor& pixels, const Affine& motion, std::int64_t height,
                       std::int64_t width, Sampling sampling, double fill) {
  const Affine back = motion.inverse();
  at::Tensor result = at::empty({height, width, pixels.size(2)}, pixels.options());
  with_pixel_values(pixels, [&]<typename Value>(const Value* values) {
    with_channel_count(pixels.size(2), [&]<typename Count>(Count channels) {
      const std::vector<Value> outside(channels, to_pixel_value<Value>(static_cast<float>(fill)));
      const WarpSource<Value, Count> source{values, pixels.size(0), pixels.size(1), channels,
                                            outside.data()};
      auto* target = static_cast<Value*>(result.data_ptr());
      for (std::int64_t row = 0; row < height; ++row) {
        for (std::int64_t column = 0; column < width; ++column) {
          source.sample(back({static_cast<double>(column) + 0.5, static_cast<double>(row) + 0.5}),
                        sampling, target);
          target += channels;
        }
      }
    });
  });
  return result;
}

}  // namespace fovea
