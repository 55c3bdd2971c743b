#pragma once

#include <ATen/core/Tensor.h>

namespace fovea {

/// A view of a dense tensor's values as they lie in memory. Given any other layout than row-major,
/// ATen's fused operators would make a rearranged copy in every step.
inline at::Tensor in_memory_order(const at::Tensor& tensor) {
  return tensor.dim() > 1 && tensor.is_non_overlapping_and_dense()
             ? tensor.as_strided({tensor.numel()}, {1})
             : tensor;
}

}  // namespace fovea
