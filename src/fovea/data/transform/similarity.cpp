#include "fovea/data/transform/similarity.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace fovea {
namespace {

std::array<double, kSsimWindow> ssim_weights() {
  constexpr double kDeviation = 1.5;
  std::array<double, kSsimWindow> weights{};
  double total = 0;
  for (std::int64_t tap = 0; tap < kSsimWindow; ++tap) {
    const double offset = static_cast<double>(tap) - (kSsimWindow - 1) / 2.0;
    weights.at(tap) = std::exp(-offset * offset / (2 * kDeviation * kDeviation));
    total += weights.at(tap);
  }
  std::ranges::for_each(weights, [&](double& weight) { weight /= total; });
  return weights;
}

struct SsimFactors {
  at::Tensor luminance;
  at::Tensor structure;
};

SsimFactors ssim_factors(const at::Tensor& a, const at::Tensor& b, double peak) {
  const double c1 = std::pow(0.01 * peak, 2);
  const double c2 = std::pow(0.03 * peak, 2);
  const at::Tensor mean_a = window_means(a);
  const at::Tensor mean_b = window_means(b);
  const at::Tensor product = mean_a * mean_b;
  const at::Tensor squares = mean_a * mean_a + mean_b * mean_b;
  const at::Tensor covariance = window_means(a * b) - product;
  const at::Tensor variances = window_means(a * a + b * b) - squares;
  return {(2 * product + c1) / (squares + c1), (2 * covariance + c2) / (variances + c2)};
}

}  // namespace

at::Tensor window_means(const at::Tensor& planes) {
  static const std::array<double, kSsimWindow> weights = ssim_weights();
  at::Tensor means = planes;
  for (const std::int64_t axis : {-2, -1}) {
    const std::int64_t length = means.size(axis) - kSsimWindow + 1;
    at::Tensor sum = means.narrow(axis, 0, length) * weights[0];
    for (std::int64_t tap = 1; tap < kSsimWindow; ++tap) {
      sum.add_(means.narrow(axis, tap, length), weights.at(tap));
    }
    means = sum;
  }
  return means;
}

at::Tensor ssim_map(const at::Tensor& a, const at::Tensor& b, double peak) {
  const auto [luminance, structure] = ssim_factors(a, b, peak);
  return luminance * structure;
}

at::Tensor multiscale_ssim(at::Tensor a, at::Tensor b, double peak) {
  constexpr std::array kWeights = {0.0448, 0.2856, 0.3001, 0.2363, 0.1333};
  std::int64_t scales = 1;
  while (scales < std::ssize(kWeights) &&
         std::min(a.size(-2), a.size(-1)) >> scales >= kSsimWindow) {
    ++scales;
  }
  const double stretch = std::reduce(kWeights.begin(), kWeights.end()) /
                         std::reduce(kWeights.begin(), kWeights.begin() + scales);
  at::Tensor product = at::ones({}, a.options());
  for (std::int64_t scale = 0; scale < scales; ++scale) {
    const auto [luminance, structure] = ssim_factors(a, b, peak);
    const at::Tensor own = (scale + 1 < scales ? structure : luminance * structure).mean({-2, -1});
    // A root has no slope at zero.
    product = product * own.clamp_min(1e-6).pow(stretch * kWeights.at(scale));
    a = at::avg_pool2d(a, 2);
    b = at::avg_pool2d(b, 2);
  }
  return product;
}

}  // namespace fovea
