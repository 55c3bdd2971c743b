#pragma once

#include <ATen/core/Tensor.h>

#include <memory>
#include <string>
#include <vector>

#include "fovea/base/files/files.h"

namespace fovea {

/// Writes a NumPy file of float32, converting a piece at a time. `values` may have any real type
/// and strides.
void write_npy(const Path& path, const at::Tensor& values);

struct NumpyArray {
  std::vector<std::int64_t> shape;
  /// For messages: "<f4".
  std::string type;
  /// In the file's own byte order, and read-only. Undefined unless they are real numbers.
  at::Tensor values;
  bool is_swapped = false;

  /// A copy of some of `values`, as float32, float64 or int64: whichever loses nothing.
  at::Tensor native(const at::Tensor& part) const;
};

/// The values stay in `bytes`, and keep their `owner` alive. Nothing is ever unpickled. Throws
/// InputError, which starts with `name`.
NumpyArray parse_npy(std::string_view bytes, const std::shared_ptr<const void>& owner,
                     const std::string& name);

}  // namespace fovea
