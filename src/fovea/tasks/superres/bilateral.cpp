#include "fovea/tasks/superres/bilateral.h"

#include <ATen/ATen.h>

namespace fovea::superres {
namespace {

constexpr std::int64_t kBilateralRadius = 3;
/// scikit-image looks colour weights up in a table, which makes the distance stepped.
constexpr double kDistanceBins = 10000;

}  // namespace

at::Tensor bilateral_filter(const at::Tensor& images, double range) {
  const std::vector<std::int64_t> per_image = {1, 2, 3};
  const at::Tensor scaled = images.detach().contiguous() / range;
  const at::Tensor lowest = scaled.amin(per_image, true);
  const at::Tensor offset = lowest.clamp_max(0);
  const at::Tensor centre = scaled - offset;
  const at::Tensor highest = centre.amax(per_image, true);
  const at::Tensor variance = centre.var(per_image, /*unbiased=*/false, /*keepdim=*/true);
  const at::Tensor bins_per_distance = kDistanceBins / (images.size(1) * highest);
  const at::Tensor exponent_per_bin = (highest / kDistanceBins).square() / (-2 * variance);

  const at::Tensor padded =
      at::constant_pad_nd(centre, std::vector<std::int64_t>(4, kBilateralRadius));
  at::Tensor sum = at::zeros_like(centre);
  at::Tensor total_weight = at::zeros_like(centre.narrow(1, 0, 1));
  for (std::int64_t dy = -kBilateralRadius; dy <= kBilateralRadius; ++dy) {
    for (std::int64_t dx = -kBilateralRadius; dx <= kBilateralRadius; ++dx) {
      const at::Tensor neighbour = padded.narrow(2, kBilateralRadius + dy, images.size(2))
                                       .narrow(3, kBilateralRadius + dx, images.size(3));
      const at::Tensor distance = (neighbour - centre).square_().sum(1, true).sqrt_();
      const at::Tensor bin = (distance * bins_per_distance).floor_().clamp_max_(kDistanceBins - 1);
      const double spatial = static_cast<double>(dy * dy + dx * dx) / 2;
      const at::Tensor weight = (bin.square() * exponent_per_bin - spatial).exp_();
      sum.addcmul_(neighbour, weight);
      total_weight += weight;
    }
  }
  const at::Tensor is_constant = lowest == scaled.amax(per_image, true);
  return at::where(is_constant, images.detach(), (sum / total_weight + offset) * range);
}

}  // namespace fovea::superres
