// Convolutions of volumes, as convolutions of their slices. Everything is float32 and dense:
// volumes are [N, D, H, W, C] and weights [out, depth kernel, k, k, in]. An image is a volume of
// one slice.
#pragma once

#include <cstdint>
#include <functional>

#include "fovea/kernels/conv/problem.h"

namespace fovea::kernels {

struct ConvSteps;

inline constexpr int64_t kLargestDepthKernel = 7;

struct VolumeShape {
  /// Within a slice. Its batch is the number of volumes, and `more_in` may be anything.
  ConvShape plane;
  int64_t depth = 1;  ///< Of the input.
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t padding = 0;

  int64_t out_depth() const { return (depth + 2 * padding - kernel) / stride + 1; }
};

struct VolumeForward {
  VolumeShape shape;
  const float* x = nullptr;
  const float* more = nullptr;
  const float* weight = nullptr;
  const float* bias = nullptr;
  float* y = nullptr;
};

/// The fields mean what those of ConvBackward do.
struct VolumeBackward {
  VolumeShape shape;
  const float* x = nullptr;
  const float* more = nullptr;
  const float* weight = nullptr;
  const float* y_grad = nullptr;
  float* x_grad = nullptr;
  float* more_grad = nullptr;
  const float* x_grad_bias = nullptr;
  float* weight_grad = nullptr;
};

/// Gives scratch memory that lasts until the pass ends. The convolutions of slices use the
/// Workspace, so this has to come from the caller.
using TakeFloats = std::function<float*(int64_t floats)>;

void volume_forward(const ConvSteps& steps, const VolumeForward& pass, const TakeFloats& take);
void volume_backward(const ConvSteps& steps, const VolumeBackward& pass, const TakeFloats& take);

/// The sum of `rows` rows of `channels`, as a bias's gradient is.
void sum_rows(const float* values, int64_t rows, int64_t channels, float* sums);

}  // namespace fovea::kernels
