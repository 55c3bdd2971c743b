#pragma once

#include <ATen/core/Tensor.h>

#include <string_view>

namespace fovea {

/// The memory of a contiguous CPU tensor, which must outlive the view.
inline std::string_view tensor_bytes(const at::Tensor& tensor) {
  return {static_cast<const char*>(tensor.const_data_ptr()), tensor.nbytes()};
}

}  // namespace fovea
