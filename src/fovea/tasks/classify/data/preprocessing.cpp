#include "fovea/tasks/classify/data/preprocessing.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>

#include "fovea/tasks/classify/data/augmentation.h"

namespace fovea::classify {
namespace {

/// Pixels [height, width, channels], and the value among them that is white.
struct ScaledPixels {
  at::Tensor pixels;
  double white = 1;
};

/// Grey stays one channel until the end, which saves two thirds of the work.
std::int64_t working_channels(const Image& image, const Preprocessing& steps) {
  const bool grey = colour_channels(image) == 1;
  return steps.reads_hounsfield() || (grey && steps.channels == 3) ? 1 : steps.channels;
}

ScaledPixels scaled_pixels(const Image& image, const Preprocessing& steps) {
  const std::int64_t channels = working_channels(image, steps);
  if (steps.reads_hounsfield()) {
    return {with_channels(image, channels).to(at::kFloat)};
  }
  const bool unscaled = image.full_scale == 0;
  if ((image.dicom && steps.window == "header") || (unscaled && steps.value_range.empty())) {
    return {display_values(image, channels)};
  }
  ScaledPixels scaled{with_channels(image, channels), image.full_scale};
  if (unscaled) {
    const double low = steps.value_range[0];
    scaled = {(scaled.pixels - low) / (steps.value_range[1] - low)};
  } else if (scaled.pixels.scalar_type() != at::kByte) {
    // Resampling in integers would round away signals that are a few counts deep.
    scaled.pixels = scaled.pixels.to(at::kFloat);
  }
  if (image.dicom && image.dicom->inverted) {
    scaled.pixels = scaled.white - scaled.pixels.to(at::kFloat);
  }
  return scaled;
}

/// Centred on a square that is filled with the top-left value.
at::Tensor padded_to_square(const at::Tensor& pixels) {
  const std::int64_t height = pixels.size(0);
  const std::int64_t width = pixels.size(1);
  const std::int64_t side = std::max(height, width);
  if (height == width) {
    return pixels;
  }
  at::Tensor square = pixels[0][0].expand({side, side, -1}).contiguous();
  square.narrow(0, (side - height) / 2, height).narrow(1, (side - width) / 2, width).copy_(pixels);
  return square;
}

/// The size to which `fit` "crop" resizes an image, and the square that it then takes: for 224
/// pixels, the middle of a shorter side of 256. It rounds as torchvision does.
struct CentreCrop {
  std::int64_t height;
  std::int64_t width;
  std::int64_t top;
  std::int64_t left;
};

CentreCrop centre_crop(std::int64_t height, std::int64_t width, std::int64_t size) {
  const std::int64_t shorter = (size * 256 + 112) / 224;
  const std::int64_t new_height = shorter * height / std::min(height, width);
  const std::int64_t new_width = shorter * width / std::min(height, width);
  const auto margin = [&](std::int64_t side) {
    return std::llrint(static_cast<double>(side - size) / 2);
  };
  return {new_height, new_width, margin(new_height), margin(new_width)};
}

at::Tensor plain_square(const at::Tensor& pixels, const Preprocessing& steps) {
  if (steps.fit != "crop") {
    return resize_antialiased(pixels, steps.size, steps.size);
  }
  const CentreCrop crop = centre_crop(pixels.size(0), pixels.size(1), steps.size);
  return resize_antialiased(pixels, crop.height, crop.width)
      .narrow(0, crop.top, steps.size)
      .narrow(1, crop.left, steps.size)
      .contiguous();
}

at::Tensor augmented_square(const ScaledPixels& scaled, const Preprocessing& steps,
                            Random& random) {
  if (steps.augment != "reference") {
    return light_augmentation(scaled.pixels, steps.size, steps.fit == "stretch", steps.mirror,
                              random);
  }
  if (!steps.reads_hounsfield()) {
    return ultrasound_augmentation(scaled.pixels, steps.size, scaled.white, steps.mirror, random);
  }
  CtDraw draw = draw_ct_augmentation(random);
  draw.mirrored = draw.mirrored && steps.mirror;
  return ct_augmentation(scaled.pixels, steps.size, draw);
}

at::Tensor fixed_windows(const at::Tensor& hounsfield, const std::vector<Window>& windows,
                         bool inverted) {
  std::vector<at::Tensor> channels;
  channels.reserve(windows.size());
  for (const Window& window : windows) {
    channels.push_back(apply_window(hounsfield, window.center, window.width));
  }
  const at::Tensor joined = at::cat(channels, 2);
  return inverted ? 1 - joined : joined;
}

}  // namespace

at::Tensor prepare_image(const Image& image, const Preprocessing& steps, Random* random) {
  ScaledPixels scaled = scaled_pixels(image, steps);
  if (steps.fit == "pad") {
    scaled.pixels = padded_to_square(scaled.pixels);
  }
  at::Tensor square = random != nullptr ? augmented_square(scaled, steps, *random)
                                        : plain_square(scaled.pixels, steps);
  if (steps.window == "fixed") {
    square = fixed_windows(square, steps.windows, image.dicom && image.dicom->inverted);
  }
  // ATen's copy starts a new loop for each pixel, which takes longer than the resizing.
  square = square.size(2) == 1 && steps.channels == 3
               ? with_channels({.pixels = square.unsqueeze(0)}, 3)
               : square.expand({-1, -1, steps.channels}).contiguous();
  if (!steps.per_image) {
    return to_network_input(square, scaled.white, steps.mean, steps.deviation);
  }
  const at::Tensor input = to_network_input(square, scaled.white);
  return (input - input.mean()) / (input.std(/*unbiased=*/false) + 1e-6);
}

Warp input_to_image(const Preprocessing& steps, std::int64_t height, std::int64_t width) {
  const auto real = [](std::int64_t value) { return static_cast<double>(value); };
  if (steps.fit == "crop") {
    const CentreCrop crop = centre_crop(height, width, steps.size);
    return Warp::shift(real(crop.left), real(crop.top))
        .then(Warp::zoom(real(width) / real(crop.width), real(height) / real(crop.height)));
  }
  if (steps.fit == "pad") {
    const std::int64_t side = std::max(height, width);
    return Warp::zoom(real(side) / real(steps.size), real(side) / real(steps.size))
        .then(Warp::shift(real((width - side) / 2), real((height - side) / 2)));
  }
  return Warp::zoom(real(width) / real(steps.size), real(height) / real(steps.size));
}

}  // namespace fovea::classify
