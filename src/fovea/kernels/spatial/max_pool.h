#pragma once

#include <cstdint>

namespace fovea::kernels {

/// A place within a larger window would not fit a byte.
inline constexpr int64_t kLargestPoolWindow = 16;

/// From [images, height, width, channels] to [images, out_height, out_width, channels]. Every
/// window must hold at least one pixel.
struct PoolShape {
  int64_t images = 0;
  int64_t height = 0;
  int64_t width = 0;
  int64_t channels = 0;
  int64_t out_height = 0;
  int64_t out_width = 0;
  int64_t window = 0;
  int64_t stride = 0;
  int64_t padding = 0;
};

/// Gives each window's winner in `y`, and its place within the window in `choices`. The winner has
/// the largest x * order[channel], or the largest x if `order` is null. As in PyTorch, the first
/// of equals wins, and so does a NaN.
void max_pool_forward(const PoolShape& shape, const float* x, const float* order, float* y,
                      uint8_t* choices);

void max_pool_backward(const PoolShape& shape, const float* dy, const uint8_t* choices, float* dx);

/// The same for one of the images * height lines of `dx`, into `pixels` and on this thread.
void max_pool_backward_line(const PoolShape& shape, const float* dy, const uint8_t* choices,
                            int64_t line, float* pixels);

}  // namespace fovea::kernels
