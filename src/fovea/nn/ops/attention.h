#pragma once

#include <ATen/core/Tensor.h>

namespace fovea::nn {

/// softmax(query key^T / sqrt(width)) value, each [N, heads, tokens, width]. Views of one joint
/// projection are read in place. The fast kernels multiply in float32 under any precision, and
/// their result has the heads of a token side by side in memory.
at::Tensor attention(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value);

}  // namespace fovea::nn
