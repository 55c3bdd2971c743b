#include "fovea/data/transform/warp.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "fovea/base/error.h"
#include "fovea/io/image/pixel_values.h"

namespace fovea {
namespace {

/// Where a coordinate lies between the centres of the pixels `next - 1` and `next`.
struct BetweenPixels {
  /// Counted from the centre of the pixel before the first, so that truncation rounds down.
  explicit BetweenPixels(double coordinate) {
    const double shifted = coordinate + 0.5;
    next = static_cast<std::int64_t>(shifted);
    share = static_cast<float>(shifted - static_cast<double>(next));
  }

  std::int64_t nearest() const { return share < 0.5F ? next - 1 : next; }

  std::int64_t next;
  float share;
};

bool touches_pixels(double coordinate, std::int64_t length) {
  return coordinate + 0.5 > 0 && coordinate + 0.5 < static_cast<double>(length + 1);
}

float blend_values(float from, float to, float share) { return from + share * (to - from); }

template <typename Value, typename Count>
struct WarpSource {
  const Value* values;
  std::int64_t depth;
  std::int64_t height;
  std::int64_t width;
  Count channels;
  /// One pixel of the fill value.
  const Value* outside;

  const Value* pixel(std::int64_t slice, std::int64_t row, std::int64_t column) const {
    const bool inside =
        slice >= 0 && slice < depth && row >= 0 && row < height && column >= 0 && column < width;
    return inside ? values + ((slice * height + row) * width + column) * channels : outside;
  }

  void copy(const Value* from, Value* target) const {
    std::copy_n(from, static_cast<std::int64_t>(channels), target);
  }

  /// A function from a channel to its bilinear value in one slice.
  auto in_slice(std::int64_t slice, BetweenPixels y, BetweenPixels x) const {
    const Value* top_left = pixel(slice, y.next - 1, x.next - 1);
    const Value* top_right = pixel(slice, y.next - 1, x.next);
    const Value* bottom_left = pixel(slice, y.next, x.next - 1);
    const Value* bottom_right = pixel(slice, y.next, x.next);
    return [=](std::int64_t channel) {
      return blend_values(blend_values(top_left[channel], top_right[channel], x.share),
                          blend_values(bottom_left[channel], bottom_right[channel], x.share),
                          y.share);
    };
  }

  void sample(ImagePoint point, Sampling sampling, Value* target) const {
    if (!(touches_pixels(point.x, width) && touches_pixels(point.y, height))) {
      copy(outside, target);
      return;
    }
    const BetweenPixels x(point.x);
    const BetweenPixels y(point.y);
    if (sampling == Sampling::nearest) {
      copy(pixel(0, y.nearest(), x.nearest()), target);
      return;
    }
    const auto value = in_slice(0, y, x);
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      target[channel] = to_pixel_value<Value>(value(channel));
    }
  }

  void sample(VolumePoint point, Sampling sampling, Value* target) const {
    if (!(touches_pixels(point.x, width) && touches_pixels(point.y, height) &&
          touches_pixels(point.z, depth))) {
      copy(outside, target);
      return;
    }
    const BetweenPixels x(point.x);
    const BetweenPixels y(point.y);
    const BetweenPixels z(point.z);
    if (sampling == Sampling::nearest) {
      copy(pixel(z.nearest(), y.nearest(), x.nearest()), target);
      return;
    }
    const auto front = in_slice(z.next - 1, y, x);
    const auto back = in_slice(z.next, y, x);
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      target[channel] = to_pixel_value<Value>(blend_values(front(channel), back(channel), z.share));
    }
  }

  /// `source_point` takes the centre of a pixel of the target's slice to this source.
  template <typename SourcePoint>
  void fill_slice(Value* target, std::int64_t rows, std::int64_t columns, Sampling sampling,
                  const SourcePoint& source_point) const {
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t column = 0; column < columns; ++column) {
        sample(source_point(static_cast<double>(column) + 0.5, static_cast<double>(row) + 0.5),
               sampling, target);
        target += channels;
      }
    }
  }
};

}  // namespace

Warp Warp::shift(double x, double y, double z) { return {.offset = {x, y, z}}; }

Warp Warp::zoom(double x_factor, double y_factor, double z_factor) {
  return {.matrix = {{{x_factor, 0, 0}, {0, y_factor, 0}, {0, 0, z_factor}}}};
}

Warp Warp::mirror(SpatialAxis axis) {
  Warp warp;
  warp.matrix[static_cast<int>(axis)][static_cast<int>(axis)] = -1;
  return warp;
}

Warp Warp::rotation(double degrees, SpatialAxis axis) {
  const int first = (static_cast<int>(axis) + 1) % 3;
  const int second = (static_cast<int>(axis) + 2) % 3;
  Warp warp;
  warp.matrix[first][first] = std::cos(degrees * std::numbers::pi / 180);
  warp.matrix[first][second] = std::sin(degrees * std::numbers::pi / 180);
  warp.matrix[second][first] = -warp.matrix[first][second];
  warp.matrix[second][second] = warp.matrix[first][first];
  return warp;
}

Warp Warp::about(VolumePoint centre) const {
  return shift(-centre.x, -centre.y, -centre.z)
      .then(*this)
      .then(shift(centre.x, centre.y, centre.z));
}

Warp Warp::then(const Warp& next) const {
  const VolumePoint origin = next({offset[0], offset[1], offset[2]});
  Warp both = shift(origin.x, origin.y, origin.z);
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 3; ++column) {
      both.matrix[row][column] = next.matrix[row][0] * matrix[0][column] +
                                 next.matrix[row][1] * matrix[1][column] +
                                 next.matrix[row][2] * matrix[2][column];
    }
  }
  return both;
}

Warp Warp::inverse() const {
  const auto cofactor = [&](int row, int column) {
    const auto& below = matrix[(row + 1) % 3];
    const auto& last = matrix[(row + 2) % 3];
    return below[(column + 1) % 3] * last[(column + 2) % 3] -
           below[(column + 2) % 3] * last[(column + 1) % 3];
  };
  const double determinant =
      matrix[0][0] * cofactor(0, 0) + matrix[0][1] * cofactor(0, 1) + matrix[0][2] * cofactor(0, 2);
  if (!std::isnormal(determinant)) {
    throw Error("an affine map that flattens the image cannot be undone");
  }
  Warp undone;
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 3; ++column) {
      undone.matrix[column][row] = cofactor(row, column) / determinant;
    }
  }
  return shift(-offset[0], -offset[1], -offset[2]).then(undone);
}

VolumePoint Warp::operator()(VolumePoint point) const {
  const auto along = [&](int axis) {
    return matrix[axis][0] * point.x + matrix[axis][1] * point.y + matrix[axis][2] * point.z +
           offset[axis];
  };
  return {along(0), along(1), along(2)};
}

at::Tensor warp_image(const at::Tensor& pixels, const Warp& warp, at::IntArrayRef size,
                      Sampling sampling, double fill) {
  const bool volume = size.size() == 3;
  if ((!volume && size.size() != 2) || pixels.dim() != std::ssize(size) + 1) {
    throw Error("cannot warp pixels of {} axes onto a canvas of {}; expected 3 onto 2, or 4 onto 3",
                pixels.dim(), size.size());
  }
  if (!volume && (warp.matrix[2] != Warp().matrix[2] || warp.offset[2] != 0)) {
    throw Error("a map that changes z cannot move a 2-D image");
  }
  const Warp back = warp.inverse();
  const std::int64_t rows = size[size.size() - 2];
  const std::int64_t columns = size.back();
  std::vector<std::int64_t> shape = size.vec();
  shape.push_back(pixels.size(-1));
  at::Tensor result = at::empty(shape, pixels.options());
  with_pixel_values(pixels, [&]<typename Value>(const Value* values) {
    with_channel_count(pixels.size(-1), [&]<typename Count>(Count channels) {
      const std::vector<Value> outside(channels, to_pixel_value<Value>(static_cast<float>(fill)));
      const WarpSource<Value, Count> source{values,          volume ? pixels.size(0) : 1,
                                            pixels.size(-3), pixels.size(-2),
                                            channels,        outside.data()};
      auto* target = static_cast<Value*>(result.data_ptr());
      if (!volume) {
        source.fill_slice(target, rows, columns, sampling,
                          [&](double x, double y) { return back({x, y}); });
        return;
      }
      for (std::int64_t slice = 0; slice < size[0]; ++slice) {
        const double z = static_cast<double>(slice) + 0.5;
        source.fill_slice(target + slice * rows * columns * channels, rows, columns, sampling,
                          [&](double x, double y) { return back({x, y, z}); });
      }
    });
  });
  return result;
}

}  // namespace fovea
