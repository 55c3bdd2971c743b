#include "fovea/tasks/classify/data/preprocessing.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "fovea/tasks/classify/data/augmentation.h"

namespace fovea::classify {
namespace {

/// Grey stays one channel until the end, which saves two thirds of the work.
std::int64_t working_channels(const Image& image, const Preprocessing& steps) {
  const bool grey = colour_channels(image) == 1;
  return steps.reads_hounsfield() || (grey && steps.channels == 3) ? 1 : steps.channels;
}

ScaledPixels scaled_pixels(const Image& image, const Preprocessing& steps) {
  const at::Tensor pixels = with_channels(image, working_channels(image, steps));
  if (steps.reads_hounsfield()) {
    return {pixels.to(at::kFloat)};
  }
  return scale_pixels(image, pixels, steps.value_range, steps.window == "header");
}

/// Windows are for monochrome DICOM, so each channel shows a colour image's whole scale.
std::vector<Window> windows_for(const Image& image, const Preprocessing& steps) {
  if (!image.dicom || colour_channels(image) == 1 || image.full_scale == 0) {
    return steps.windows;
  }
  const Window whole{(image.full_scale + 1) / 2, image.full_scale + 1};
  return std::vector(steps.windows.size(), whole);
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
  const std::int64_t shorter = side_before_crop(size);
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

}  // namespace

std::string Preprocessing::fitted_text() const {
  return fmt::format("{} {} {}", value_range, mean, standard_deviation);
}

at::Tensor prepare_image(const Image& image, const Preprocessing& steps, Random* random) {
  ScaledPixels scaled = scaled_pixels(image, steps);
  if (steps.fit == "pad") {
    scaled.pixels = padded_to_square(scaled.pixels);
  }
  at::Tensor square = random != nullptr ? augmented_square(scaled, steps, *random)
                                        : plain_square(scaled.pixels, steps);
  if (steps.window == "fixed") {
    square = apply_windows(square, windows_for(image, steps), image.dicom);
  }
  // ATen's copy starts a new loop for each pixel, which takes longer than the resizing.
  square = square.size(2) == 1 && steps.channels == 3
               ? with_channels({.pixels = square.unsqueeze(0)}, 3)
               : square.expand({-1, -1, steps.channels}).contiguous();
  return to_network_input(
      square, scaled.white,
      {.statistics = steps.per_image ? Statistics::per_image : Statistics::stored,
       .mean = steps.mean,
       .standard_deviation = steps.standard_deviation});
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
