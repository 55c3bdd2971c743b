#pragma once

#include <ATen/core/Tensor.h>

#include <span>
#include <string_view>

#include "fovea/base/random.h"

namespace fovea::nn {

/// Zeroes each value of `input` [N, ...] with probability `rate`, and divides the others by
/// 1 - rate. Sample i's mask depends only on `keys[i]` and on `place`, which tells the dropouts of
/// one network apart. No keys, as in evaluation, leave the input as it is.
at::Tensor dropout(const at::Tensor& input, double rate, std::span<const Key> keys,
                   std::string_view place);

/// The same factors as dropout() draws on a CPU, from tensor operations, which any device runs.
at::Tensor dropout_mask_by_operators(const at::Tensor& input, double rate,
                                     std::span<const Key> keys, std::string_view place);

}  // namespace fovea::nn
