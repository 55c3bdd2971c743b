// Normalisation with its activation, in two passes over the data each way. Results do not depend
// on the number of threads.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "fovea/kernels/activation.h"
#include "fovea/kernels/spatial/max_pool.h"

namespace fovea::kernels {

/// Data are [samples, rows, channels]. Each group of neighbouring channels in each sample has its
/// own statistics. So BatchNorm is the case of one sample, and one channel to a group.
struct NormShape {
  int64_t samples = 1;
  int64_t rows = 0;
  int64_t channels = 0;
  int64_t groups = 0;
};

/// `mean` and the biased `variance` are [samples, groups].
void measure_norm_statistics(const NormShape& shape, const float* x, float* mean, float* variance);

/// y = activation((x - mean) / sqrt(variance + eps) * weight + bias + residual)
struct Norm {
  NormShape shape;
  const float* mean = nullptr;
  const float* variance = nullptr;
  const float* weight = nullptr;
  const float* bias = nullptr;
  double eps = 0;
  Activation activation = Activation::none;
  /// Whether the statistics were measured on x, so that the gradient flows through them too.
  bool measured = true;
  /// For statistics that were measured on more than x. The backward pass hands it x's sums of the
  /// gradient, and it replaces them by x's part, by rows, of the sums over all.
  std::function<void(std::span<double>)> pool_sums;
};

/// `residual` may be null.
void norm_forward(const Norm& norm, const float* x, const float* residual, float* y);

struct NormGradients {
  float* x = nullptr;
  float* weight = nullptr;
  float* bias = nullptr;
  /// Only where a residual was followed by a ReLU. With no activation, its gradient is dy.
  float* residual = nullptr;
};

/// `y` is needed with `gradients.residual`, and null otherwise. That gradient may take the place of
/// `dy`, or without it x's may.
void norm_backward(const Norm& norm, const float* x, const float* y, const float* dy,
                   const NormGradients& gradients);

/// Max pooling after a BatchNorm. Scale and ReLU keep or reverse the order of a channel's values,
/// so the winners are found in x, and only they are normalised. `picked` (the winners), `choices`
/// and `y` have the pooled shape.
void pooled_norm_forward(const Norm& norm, const PoolShape& pool, const float* x, float* picked,
                         uint8_t* choices, float* y);

/// `scratch` has the pooled shape.
void pooled_norm_backward(const Norm& norm, const PoolShape& pool, const float* x,
                          const float* picked, const uint8_t* choices, const float* dy,
                          float* scratch, const NormGradients& gradients);

}  // namespace fovea::kernels
