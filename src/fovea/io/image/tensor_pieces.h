#pragma once

#include <ATen/core/Tensor.h>

#include <algorithm>
#include <cstdint>

namespace fovea {

/// Calls `action` with views that cover `values` in row-major order, each small enough to copy.
template <typename Action>
void for_each_piece(const at::Tensor& values, const Action& action) {
  constexpr std::int64_t piece_values = 1 << 20;
  if (values.numel() <= piece_values) {
    action(values);
  } else if (values.size(0) == 1) {
    for_each_piece(values[0], action);
  } else {
    const std::int64_t rows = piece_values / (values.numel() / values.size(0));
    for (const at::Tensor& part : values.split(std::max<std::int64_t>(rows, 1))) {
      for_each_piece(part, action);
    }
  }
}

}  // namespace fovea
