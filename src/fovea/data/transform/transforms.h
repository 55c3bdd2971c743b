// Operations on one image, for loader threads: each runs on the calling thread alone.
// Pixels are [height, width, channels] of uint8, uint16 or float32, with any number of channels.
// A result is contiguous and keeps the type, rounded to the nearest value. It may share memory
// with the input where nothing changes, so never change one in place.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <vector>

#include "fovea/base/random.h"
#include "fovea/io/image/image.h"

namespace fovea {

/// A rectangle of whole pixels inside an image.
struct Crop {
  std::int64_t top = 0;
  std::int64_t left = 0;
  std::int64_t height = 0;
  std::int64_t width = 0;

  bool operator==(const Crop&) const = default;
};

/// Bilinear with antialiasing, as torchvision's `resize` and `resized_crop`.
at::Tensor resize_antialiased(const at::Tensor& pixels, std::int64_t height, std::int64_t width);
at::Tensor resize_antialiased(const at::Tensor& pixels, const Crop& crop, std::int64_t height,
                              std::int64_t width);
/// Bilinear from the four nearest pixels, as OpenCV and `interpolate(align_corners=False)`.
at::Tensor resize_bilinear(const at::Tensor& pixels, std::int64_t height, std::int64_t width);

/// The defaults are torchvision's.
struct CropRange {
  /// Shares of the image's area.
  double min_area = 0.08;
  double max_area = 1;
  /// Width over height.
  double min_aspect = 3.0 / 4;
  double max_aspect = 4.0 / 3;
};

/// The box of torchvision's `RandomResizedCrop`: ten tries, then a centre crop.
Crop random_crop_box(std::int64_t height, std::int64_t width, const CropRange& range,
                     Random& random);

at::Tensor mirror_left_right(const at::Tensor& pixels);

/// As torchvision's functions of these names, clamped to 0..`white`. Saturation changes only
/// images of three channels.
at::Tensor adjust_brightness(const at::Tensor& pixels, double factor, double white);
at::Tensor adjust_contrast(const at::Tensor& pixels, double factor, double white);
at::Tensor adjust_saturation(const at::Tensor& pixels, double factor, double white);

/// Standard normal float32 values of any shape.
at::Tensor normal_noise(Random& random, at::IntArrayRef shape);
at::Tensor normal_noise(Key key, at::IntArrayRef shape);

/// One frame with `channels` channels. If the image has just that many, nothing changes. Otherwise
/// alpha is dropped, grey is repeated, RGB becomes BT.601 grey, and for 2 or 4 channels the image's
/// alpha, or an opaque one, comes last. Throws InputError (without a path) for other mismatches.
at::Tensor with_channels(const Image& image, std::int64_t channels, std::int64_t frame = 0);

}  // namespace fovea
