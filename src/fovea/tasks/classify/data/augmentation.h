#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>

#include "fovea/base/random.h"
#include "fovea/data/transform/transforms.h"

// Pixels are [height, width, channels], and each result is `size` pixels square.

namespace fovea::classify {

/// A crop of 60 to 100 % of the area, and a mirror. With `stretched` its shape varies about the
/// image's own, as evaluation sees the whole image; otherwise about a square.
at::Tensor light_augmentation(const at::Tensor& pixels, std::int64_t size, bool stretched,
                              bool mirror, Random& random);

/// Crop, mirror, any rotation and colour jitter, as in HTNet (Zhang et al., 2022).
at::Tensor ultrasound_augmentation(const at::Tensor& pixels, std::int64_t size, double white,
                                   bool mirror, Random& random);

struct CtDraw {
  double offset_hu = 0;
  bool mirrored = false;
  double degrees = 0;
  double shift_x = 0;
  double shift_y = 0;
  double row_zoom = 1;
  double column_zoom = 1;
};

CtDraw draw_ct_augmentation(Random& random);
/// `hounsfield` is float32. The moves are made in one resampling, about the true centre.
at::Tensor ct_augmentation(const at::Tensor& hounsfield, std::int64_t size, const CtDraw& draw);

}  // namespace fovea::classify
