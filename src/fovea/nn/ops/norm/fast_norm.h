// kernels/norm.h under autograd. Call these only where kernels::kBuilt and fast_norm_takes() hold.
#pragma once

#include <ATen/core/Tensor.h>

#include "fovea/kernels/norm/norm.h"
#include "fovea/nn/ops/activation.h"
#include "fovea/nn/ops/kernel_choice.h"

namespace fovea::nn {

/// Images and volumes only: [N, C] and [N, C, L] are small, and ATen serves them well. Shapes that
/// do not fit go to ATen too, for its error.
inline bool fast_norm_takes(const at::Tensor& x, const at::Tensor& weight) {
  return fast_kernels_take(x) && fast_kernels_take(weight) && (x.dim() == 4 || x.dim() == 5) &&
         x.size(1) == weight.size(0);
}

/// What the kernels can apply after a residual sum, and in a convolution's epilogue.
inline bool is_relu_or_none(Activation activation) {
  return activation == Activation::relu || activation == Activation::none;
}

/// The meaning is that of kernels::Norm.
struct FastNorm {
  kernels::NormShape shape;
  at::Tensor mean;
  at::Tensor variance;
  double eps = 0;
  Activation activation = Activation::none;
  bool measured = false;
  decltype(kernels::Norm::pool_sums) pool_sums;
};

kernels::Norm kernel_norm(const FastNorm& norm, const at::Tensor& weight, const at::Tensor& bias);

/// Sets `norm`'s statistics to those of `x`, which is channels-last here and below.
void measure_statistics(FastNorm& norm, const at::Tensor& x);

/// `residual` may be undefined, and must be with SiLU. Only x is kept for the backward pass, and
/// the result too where a ReLU follows a residual.
at::Tensor fast_norm(const FastNorm& norm, const at::Tensor& x, const at::Tensor& weight,
                     const at::Tensor& bias, const at::Tensor& residual);

/// A BatchNorm and then max_pool(), without the large map between them.
at::Tensor fast_pooled_norm(const FastNorm& norm, const kernels::PoolShape& pool,
                            const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias);

/// The norm through ATen and without its activation, for aten_gradients().
at::Tensor aten_norm(const FastNorm& norm, const at::Tensor& x, const at::Tensor& weight,
                     const at::Tensor& bias);

}  // namespace fovea::nn
