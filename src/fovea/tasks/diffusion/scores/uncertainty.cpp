#include "fovea/tasks/diffusion/scores/uncertainty.h"

#include <ATen/ATen.h>

#include <cmath>
#include <numbers>

#include "fovea/score/distributions.h"

namespace fovea::diffusion {

double interval_reach(std::int64_t count) {
  return count < 2
             ? NAN
             : student_bound(0.95, count - 1) * std::sqrt(1 + (1 / static_cast<double>(count)));
}

at::Tensor covered(const at::Tensor& mean, const at::Tensor& deviation, double reach,
                   const at::Tensor& truth) {
  // A constant cell is covered, whatever float32 has rounded.
  return ((truth - mean).abs() <= (deviation * reach) + (1e-7 * truth.abs())).to(at::kDouble);
}

at::Tensor ensemble_crps(const at::Tensor& samples, const at::Tensor& truth) {
  const std::int64_t count = samples.size(0);
  // In rising order, each sample is the larger of so many more pairs than it is the smaller of.
  const at::Tensor surplus = (2 * at::arange(count, at::kDouble)) - (count - 1);
  const at::Tensor gaps = std::get<0>(samples.sort(0)).movedim(0, -1).matmul(surplus);
  return (samples - truth).abs().mean(0) - (gaps / std::max<std::int64_t>(count * (count - 1), 1));
}

at::Tensor normal_crps(const at::Tensor& mean, const at::Tensor& deviation,
                       const at::Tensor& truth) {
  const at::Tensor error = truth - mean;
  const at::Tensor z = error / (deviation * std::numbers::sqrt2).clamp_min(1e-300);
  return (error * z.erf()) + (deviation * std::numbers::inv_sqrtpi *
                              ((std::numbers::sqrt2 * z.square().neg().exp()) - 1));
}

}  // namespace fovea::diffusion
