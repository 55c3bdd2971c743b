// The random values with which layers start.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>

#include "fovea/base/scoped_value.h"

namespace fovea::nn {

/// While one lives, this thread's new weights are left unset, as drawing them takes longer than
/// loading others over them.
class WeightsWillBeLoaded : ScopedValue<bool> {
 public:
  WeightsWillBeLoaded();
};

/// Uniform within 1 / sqrt(fan_in), as PyTorch starts its layers, whatever the `format`.
at::Tensor initial_weights(at::IntArrayRef sizes, std::int64_t fan_in,
                           at::MemoryFormat format = at::MemoryFormat::Contiguous);

void fill_uniform(const at::Tensor& weight, double bound);
void fill_normal(const at::Tensor& weight, double standard_deviation);

}  // namespace fovea::nn
