#include "fovea/nn/resize.h"

#include <ATen/ATen.h>

namespace fovea::nn {

at::Tensor resize_bilinear(const at::Tensor& input, std::int64_t height, std::int64_t width) {
  return at::upsample_bilinear2d(input, {height, width}, /*align_corners=*/false);
}

at::Tensor resize_nearest(const at::Tensor& input, std::int64_t height, std::int64_t width) {
  return at::upsample_nearest2d(input, {height, width});
}

}  // namespace fovea::nn
