#include "fovea/tasks/classify/data/augmentation.h"

#include <ATen/ATen.h>

#include <array>

#include "fovea/data/transform/warp.h"

namespace fovea::classify {
namespace {

at::Tensor cropped_and_mirrored(const at::Tensor& pixels, std::int64_t size, const CropRange& range,
                                bool mirror, Random& random) {
  const Crop crop = random_crop_box(pixels.size(0), pixels.size(1), range, random);
  const at::Tensor resized = resize_antialiased(pixels, crop, size, size);
  return random.chance(0.5) && mirror ? mirror_left_right(resized) : resized;
}

ImagePoint centre_of_pixels(const at::Tensor& pixels) {
  return {static_cast<double>(pixels.size(1)) / 2, static_cast<double>(pixels.size(0)) / 2};
}

}  // namespace

at::Tensor light_augmentation(const at::Tensor& pixels, std::int64_t size, bool stretched,
                              bool mirror, Random& random) {
  CropRange range{.min_area = 0.6};
  if (stretched) {
    const double aspect = static_cast<double>(pixels.size(1)) / static_cast<double>(pixels.size(0));
    range.min_aspect *= aspect;
    range.max_aspect *= aspect;
  }
  return cropped_and_mirrored(pixels, size, range, mirror, random);
}

at::Tensor ultrasound_augmentation(const at::Tensor& pixels, std::int64_t size, double white,
                                   bool mirror, Random& random) {
  at::Tensor result = cropped_and_mirrored(pixels, size, {}, mirror, random);
  result =
      warp_image(result, Warp::rotation(random.uniform(-180, 180)).about(centre_of_pixels(result)),
                 {size, size}, Sampling::nearest);
  const std::array adjustments = {adjust_brightness, adjust_contrast, adjust_saturation};
  for (const std::int64_t index : random.permutation(std::ssize(adjustments))) {
    result = adjustments[index](result, random.uniform(0.6, 1.4), white);
  }
  return result;
}

CtDraw draw_ct_augmentation(Random& random) {
  CtDraw draw{.offset_hu = random.uniform(-15, 15),
              .mirrored = random.chance(0.5),
              .degrees = static_cast<double>(random.integer(-30, 30)),
              .shift_x = static_cast<double>(random.integer(-10, 10)),
              .shift_y = static_cast<double>(random.integer(-10, 10)),
              .row_zoom = random.uniform(0.8, 1.2)};
  draw.column_zoom = draw.row_zoom * random.uniform(0.8, 1.2);
  return draw;
}

at::Tensor ct_augmentation(const at::Tensor& hounsfield, std::int64_t size, const CtDraw& draw) {
  const ImagePoint centre = centre_of_pixels(hounsfield);
  const Warp motion = Warp::zoom(draw.mirrored ? -1 : 1, 1)
                          .about(centre)
                          .then(Warp::rotation(draw.degrees).about(centre))
                          .then(Warp::shift(draw.shift_x, draw.shift_y))
                          .then(Warp::zoom(draw.column_zoom, draw.row_zoom).about(centre));
  const at::Tensor moved = warp_image(hounsfield, motion, {hounsfield.size(0), hounsfield.size(1)},
                                      Sampling::linear, hounsfield.min().item<double>());
  return resize_antialiased(moved, size, size) + draw.offset_hu;
}

}  // namespace fovea::classify
