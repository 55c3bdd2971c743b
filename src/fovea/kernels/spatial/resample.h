// Resizing, average pooling and their gradients are all one operation: each output pixel is a
// weighted sum of input pixels, with weights that factor into one for each axis.
#pragma once

#include <cstdint>
#include <vector>

namespace fovea::kernels {

struct ResampleTap {
  int64_t source = 0;
  float weight = 0;
};

/// A sparse matrix, by rows: the taps of each output position along one axis.
struct ResampleAxis {
  int64_t sources = 0;
  std::vector<std::vector<ResampleTap>> taps;
};

/// PyTorch's rules, rounding included. Linear is `align_corners=False`.
ResampleAxis linear_axis(int64_t from, int64_t to);
ResampleAxis nearest_axis(int64_t from, int64_t to);
/// The mean of each whole run of `window` positions.
ResampleAxis mean_axis(int64_t from, int64_t window);
/// Every `stride`-th position, from the first.
ResampleAxis strided_axis(int64_t from, int64_t stride);
/// What carries the gradient back.
ResampleAxis transposed_axis(const ResampleAxis& axis);

/// `x` and `y` are [images, height, width, channels], each with its own height and width.
void resample(const ResampleAxis& down, const ResampleAxis& across, int64_t images,
              int64_t channels, const float* x, float* y);

}  // namespace fovea::kernels
