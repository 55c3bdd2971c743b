#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <functional>

#include "fovea/base/scoped_value.h"

namespace fovea::nn {

/// `floats` values that `derive` computes from `weight`, kept for as long as the weight lives
/// unchanged, which its version counter tells. `form` names what is derived; a weight keeps only
/// its latest form. Safe to call from several threads.
///
/// The result is undefined, and `derive` is not called, for an inference tensor, which has no
/// version, under UnversionedWeights, and when 256 MB are kept already.
at::Tensor derived_from_weight(const at::Tensor& weight, int64_t form, int64_t floats,
                               const std::function<void(float*)>& derive);

/// While one lives, nothing is kept of this thread's weights. Python's `p.data.copy_()` changes
/// them without a new version.
class UnversionedWeights : ScopedValue<bool> {
 public:
  UnversionedWeights();
};

}  // namespace fovea::nn
