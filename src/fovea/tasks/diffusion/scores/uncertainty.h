// How well a predicted spread fits the error. All tensors are float64, and each result has a value
// for each cell.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>

namespace fovea::diffusion {

/// How many standard deviations of `count` normal values hold one more, 95 times in 100.
double interval_reach(std::int64_t count);

/// 1 where the truth lies within `reach` deviations of the mean, and else 0.
at::Tensor covered(const at::Tensor& mean, const at::Tensor& deviation, double reach,
                   const at::Tensor& truth);

/// The continuous ranked probability score of `samples` [S, ...], in the fair form (Ferro, 2014),
/// which does not depend on their number. For one sample it is the absolute error.
at::Tensor ensemble_crps(const at::Tensor& samples, const at::Tensor& truth);
/// That of a normal distribution.
at::Tensor normal_crps(const at::Tensor& mean, const at::Tensor& deviation,
                       const at::Tensor& truth);

}  // namespace fovea::diffusion
