#pragma once

#include <ATen/core/Tensor.h>

#include "fovea/base/files/files.h"

namespace fovea {

/// Writes a NumPy file of float32, converting a piece at a time. `values` may have any real type
/// and strides.
void write_npy(const Path& path, const at::Tensor& values);

}  // namespace fovea
