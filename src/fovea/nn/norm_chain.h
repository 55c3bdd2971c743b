#pragma once

#include <vector>

#include "fovea/nn/batch_norm.h"

namespace fovea::nn {

/// The arguments of conv_norm(). Without `conv`, it is the norm alone.
struct ChainLayer {
  Conv2d conv = nullptr;
  BatchNorm norm = nullptr;
  Activation activation = Activation::none;
  at::Tensor residual;
};

/// Applies the layers in turn, and gives the results of those with a residual and of the last.
/// Training fuses each 1x1 convolution with the norms on both sides of it. So the gradient of a
/// result other than the last may lack the part that comes through the later layers.
std::vector<at::Tensor> norm_chain(const at::Tensor& input, std::vector<ChainLayer> layers);

}  // namespace fovea::nn
