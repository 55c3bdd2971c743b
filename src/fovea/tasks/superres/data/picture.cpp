#include "fovea/tasks/superres/data/picture.h"

#include <ATen/ATen.h>

#include "fovea/base/error.h"

namespace fovea::superres {
namespace {

constexpr int kMirrorLeftRight = 1;
constexpr int kMirrorTopBottom = 2;
constexpr int kTranspose = 4;

at::Tensor mirrors_of_view(const at::Tensor& values, int view) {
  const at::Tensor across = (view & kMirrorLeftRight) != 0 ? values.flip(-1) : values;
  return (view & kMirrorTopBottom) != 0 ? across.flip(-2) : across;
}

at::Tensor transposition_of_view(const at::Tensor& values, int view) {
  return (view & kTranspose) != 0 ? values.transpose(-1, -2) : values;
}

/// The Sobel response along `axis`, smoothed along `other`.
at::Tensor sobel_along(const at::Tensor& values, std::int64_t axis, std::int64_t other) {
  const at::Tensor slope = values.slice(axis, 2) - values.slice(axis, 0, -2);
  return slope.slice(other, 0, -2) + 2 * slope.slice(other, 1, -1) + slope.slice(other, 2);
}

}  // namespace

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

at::Tensor to_view(const at::Tensor& values, int view) {
  return transposition_of_view(mirrors_of_view(values, view), view);
}

at::Tensor from_view(const at::Tensor& values, int view) {
  return mirrors_of_view(transposition_of_view(values, view), view);
}

}  // namespace fovea::superres
