// kernels/pointwise/chain.h under autograd. Call this only where kernels::kBuilt holds.
#pragma once

#include <span>
#include <vector>

#include "fovea/nn/norm_chain.h"

namespace fovea::nn {

/// The layers as one node, for those that norm_chain() finds fit. Of their results, only the last
/// and those with a residual are defined.
std::vector<at::Tensor> fast_chain(const at::Tensor& input, std::span<ChainLayer> layers);

}  // namespace fovea::nn
