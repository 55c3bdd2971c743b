#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>

namespace fovea::nn {

/// A square window, in pixels. The default is that of ResNet's stem.
struct PoolWindow {
  std::int64_t size = 3;
  std::int64_t stride = 2;
  std::int64_t padding = 1;
  /// Keeps a last window that hangs over the edge.
  bool ceil_mode = false;
};

/// [N, C, H, W] to [N, C, H', W'], or a volume with the window as a cube.
at::Tensor max_pool(const at::Tensor& input, const PoolWindow& window = {});

/// [N, C, H, W] to [N, C, H / size, W / size], or a volume likewise.
at::Tensor average_pool(const at::Tensor& input, std::int64_t size);

/// [N, C, H, W] or a volume to [N, C].
at::Tensor global_average_pool(const at::Tensor& input);

/// [N, C, H, W] to [N, C / run]: the maximum over the map and over each run of channels.
at::Tensor global_max_pool(const at::Tensor& input, std::int64_t run = 1);

}  // namespace fovea::nn
