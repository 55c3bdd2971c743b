// A BatchNorm of x w^T that never sees that wide map. Its statistics, and all that flows back
// through them, follow from the mean and covariance of the narrow x.
#pragma once

#include <cstdint>
#include <vector>

#include "fovea/kernels/norm/norm_parts.h"
#include "fovea/kernels/pointwise/pointwise.h"

namespace fovea::kernels {

class ExpandedMoments {
 public:
  ExpandedMoments(const PointwiseShape& shape, const float* x, const float* weight);

  /// The wide map's `mean` and biased `variance`.
  void write(const float* weight, float* mean, float* variance) const;

  /// Adds what the norm's slope() and offset() give. Either gradient may be null.
  void add_gradients(const NormFactors& norm, const float* x, const float* weight, float* x_grad,
                     float* weight_grad) const;

 private:
  TileSource centred(const float* x) const;

  PointwiseShape shape_;
  std::vector<float> mean_;
  std::vector<float> ones_;
  std::vector<float> zeros_;
  /// [out, in]: between the wide map's channels and x's.
  std::vector<double> covariance_;
};

}  // namespace fovea::kernels
