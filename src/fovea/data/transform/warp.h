// One affine map moves an image, its mask and its points alike, in 2-D or 3-D.
// x runs along a row, y down the rows and z through the slices; the first pixel's centre is at 0.5
// on each. A map that leaves z alone is a 2-D map, and moves each slice of a volume in its plane.
#pragma once

#include <ATen/core/Tensor.h>

#include <array>
#include <cstdint>

#include "fovea/io/image/image.h"

namespace fovea {

enum class SpatialAxis : std::uint8_t { x, y, z };

/// An ImagePoint with a third coordinate. Two numbers in braces make only an ImagePoint.
struct VolumePoint {
  VolumePoint(double x, double y, double z) : x(x), y(y), z(z) {}

  double x;
  double y;
  double z;
};

/// p' = matrix p + offset, with the axes in the order x, y, z.
struct Warp {
  std::array<std::array<double, 3>, 3> matrix{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  std::array<double, 3> offset{};

  static Warp shift(double x, double y, double z = 0);
  static Warp zoom(double x_factor, double y_factor, double z_factor = 1);
  /// Negates one coordinate.
  static Warp mirror(SpatialAxis axis);
  /// Around z it is anticlockwise as seen on the screen, like torchvision's `rotate`: y turns
  /// towards x. Around x, z turns towards y; around y, x turns towards z.
  static Warp rotation(double degrees, SpatialAxis axis = SpatialAxis::z);

  /// The same map with `centre` in the place of the origin.
  Warp about(VolumePoint centre) const;
  Warp about(ImagePoint centre) const { return about({centre.x, centre.y, 0}); }
  /// This map first, and `next` after it.
  Warp then(const Warp& next) const;
  Warp inverse() const;

  VolumePoint operator()(VolumePoint point) const;
  ImagePoint operator()(ImagePoint point) const {
    return {matrix[0][0] * point.x + matrix[0][1] * point.y + offset[0],
            matrix[1][0] * point.x + matrix[1][1] * point.y + offset[1]};
  }
};

/// `nearest` makes no new values, so it suits masks.
enum class Sampling : std::uint8_t { nearest, linear };

/// Moves `pixels` so that their point p lands on `warp(p)` in a canvas of `size`, which is {height,
/// width} for [height, width, channels], and {depth, height, width} for [depth, height, width,
/// channels]. The type, uint8, uint16 or float32, is kept. Everything outside the source counts as
/// `fill`. There is no antialiasing. Runs on the calling thread alone.
at::Tensor warp_image(const at::Tensor& pixels, const Warp& warp, at::IntArrayRef size,
                      Sampling sampling = Sampling::linear, double fill = 0);

}  // namespace fovea
