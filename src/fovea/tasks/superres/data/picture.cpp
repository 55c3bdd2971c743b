#include "fovea/tasks/superres/data/picture.h"

#include <ATen/ATen.h>

#include "fovea/base/error.h"
#include "fovea/data/transform/intensity.h"
#include "fovea/data/transform/transforms.h"

namespace fovea::superres {
namespace {

/// The Sobel response along `axis`, smoothed along `other`.
at::Tensor sobel_along(const at::Tensor& values, std::int64_t axis, std::int64_t other) {
  const at::Tensor slope = values.slice(axis, 2) - values.slice(axis, 0, -2);
  return slope.slice(other, 0, -2) + 2 * slope.slice(other, 1, -1) + slope.slice(other, 2);
}

}  // namespace

Levels stored_levels(at::ScalarType type, double full_scale,
                     const std::optional<DicomInfo>& header) {
  return {
      .type = type, .ceiling = full_scale, .inverted = range_for(header, 0, full_scale).inverted};
}

std::string type_name(at::ScalarType type) {
  if (type == at::kByte) {
    return "uint8";
  }
  return type == at::kUInt16 ? "uint16" : "float32";
}

at::Tensor planes_of(const at::Tensor& pixels) { return pixels.to(at::kFloat).permute({2, 0, 1}); }

at::Tensor quantize(const at::Tensor& values, const Levels& levels) {
  return levels.is_integer() ? values.clamp(0, levels.ceiling).round_() : values;
}

at::Tensor pixels_of(const at::Tensor& values, const Levels& levels) {
  return quantize(values, levels).permute({1, 2, 0}).contiguous().to(levels.type);
}

at::Tensor luma(const at::Tensor& rgb, double peak) {
  return (65.481 * rgb.narrow(-3, 0, 1) + 128.553 * rgb.narrow(-3, 1, 1) +
          24.966 * rgb.narrow(-3, 2, 1) + 16 * peak) /
         255;
}

bool channels_convert(std::int64_t from, std::int64_t to) {
  return from == to || (from == 1 && to == 3) || (from == 3 && to == 1);
}

at::Tensor match_channels(const at::Tensor& values, std::int64_t channels, double peak) {
  if (!channels_convert(values.size(0), channels)) {
    throw Error("an image of {} channels cannot become one of {}", values.size(0), channels);
  }
  if (values.size(0) == channels) {
    return values;
  }
  return channels == 1 ? luma(values, peak) : values.expand({channels, -1, -1});
}

at::Tensor sobel_energy(const at::Tensor& values) {
  return sobel_along(values, -1, -2).square() + sobel_along(values, -2, -1).square();
}

at::Tensor as_shown(const at::Tensor& values, const Levels& levels) {
  if (!levels.inverted) {
    return values;
  }
  const at::Tensor turned = with_white_high(values, {0, levels.ceiling, true});
  return values.is_floating_point() ? turned : turned.clamp_min_(0).to(values.scalar_type());
}

at::Tensor in_units_of(const at::Tensor& values, const Levels& from, const Levels& to) {
  return from.peak == to.peak ? values : values * (to.peak / from.peak);
}

at::Tensor with_gaussian_noise(const Picture& picture, double standard_deviation, Key key) {
  const at::Tensor noise = normal_noise(key, picture.values.sizes()).mul_(standard_deviation);
  if (!picture.levels.is_integer()) {
    return picture.values + noise;
  }
  return (picture.values + noise.round_()).clamp_(0, picture.levels.ceiling);
}

}  // namespace fovea::superres
