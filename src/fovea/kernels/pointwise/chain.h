// 1x1 convolutions and BatchNorms in turn. Each norm is measured on the tiles that its convolution
// finishes, and applied to those that the next one reads; the backward pass goes the same way back.
// So only a norm at an end of the chain passes over memory by itself.
#pragma once

#include <span>

#include "fovea/kernels/arithmetic.h"
#include "fovea/kernels/norm/norm.h"
#include "fovea/kernels/pointwise/pointwise.h"

namespace fovea::kernels {

/// raw = convolution(the result before), and y = norm(raw) with its residual and activation.
struct ChainLink {
  /// [norm's channels, channels before]. If the first link has none, its `raw` is the chain's x.
  const float* weight = nullptr;
  Norm norm;
  /// Where `norm` reads its statistics. The forward pass writes them if they are measured.
  float* mean = nullptr;
  float* variance = nullptr;
  float* raw = nullptr;
  /// Needed for a link with a residual, and in the forward pass for the last. Else it may be null.
  float* y = nullptr;
  bool has_residual = false;
  const float* residual = nullptr;  ///< Only read in the forward pass.
};

struct Chain {
  const float* x = nullptr;
  int64_t channels = 0;  ///< Of x.
  Arithmetic arithmetic = Arithmetic::float32;
  std::span<const ChainLink> links;
};

void chain_forward(const Chain& chain);

/// Also writes the statistics of the result, if `norm` is measured. `pass` has no sink.
void pointwise_and_statistics(PointwiseForward pass, const Norm& norm, float* mean,
                              float* variance);

struct LinkGradients {
  const float* y = nullptr;  ///< What comes from outside the chain. Null without the link's y.
  /// Gets the gradient before the activation, which is the residual's too. The last link needs
  /// none, unless a ReLU follows its residual.
  float* g = nullptr;
  float* weight = nullptr;  ///< Null if it is not wanted.
  float* norm_weight = nullptr;
  float* norm_bias = nullptr;
};

/// `x_grad` may be null. If the first link has no convolution, it may be that link's `g`.
void chain_backward(const Chain& chain, std::span<const LinkGradients> gradients, float* x_grad);

}  // namespace fovea::kernels
