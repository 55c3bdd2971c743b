#include "fovea/tasks/superres/data/bicubic.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace fovea::superres {
namespace {

/// Output pixel i is the sum over its `count` taps t of weights[i count + t] times the input at
/// sources[i count + t].
struct CubicTaps {
  std::int64_t outputs = 0;
  std::int64_t count = 0;
  std::vector<std::int64_t> sources;
  std::vector<double> weights;
};

double cubic_kernel(double x) {
  const double a = std::abs(x);
  const double a2 = a * a;
  const double a3 = a2 * a;
  if (a <= 1) {
    return 1.5 * a3 - 2.5 * a2 + 1;
  }
  return a <= 2 ? -0.5 * a3 + 2.5 * a2 - 4 * a + 2 : 0;
}

std::int64_t index_inside(std::int64_t index, std::int64_t length, Edge edge) {
  if (edge == Edge::clamp) {
    return std::clamp<std::int64_t>(index, 0, length - 1);
  }
  const std::int64_t period = 2 * length;
  const std::int64_t folded = (index % period + period) % period;
  return folded < length ? folded : period - 1 - folded;
}

/// For the size ratio up / down, of which one is 1. Positions are whole numbers of 1 / (2 up)
/// input pixels, so a weight does not depend on where a tile begins.
CubicTaps cubic_taps(std::int64_t length, std::int64_t up, std::int64_t down, Edge edge) {
  CubicTaps taps{.outputs = length * up / down, .count = 4 * down + 2};
  taps.sources.reserve(taps.outputs * taps.count);
  taps.weights.reserve(taps.outputs * taps.count);
  for (std::int64_t output = 0; output < taps.outputs; ++output) {
    const std::int64_t centre = (2 * output + 1) * down - up;
    const std::int64_t first = (centre + 2 * up) / (2 * up) - 1 - 2 * down;
    for (std::int64_t source = first; source < first + taps.count; ++source) {
      taps.sources.push_back(index_inside(source, length, edge));
      taps.weights.push_back(cubic_kernel(static_cast<double>(centre - 2 * up * source) /
                                          static_cast<double>(2 * up * down)));
    }
    const auto own = taps.weights.end() - taps.count;
    const double total = std::accumulate(own, taps.weights.end(), 0.0);
    std::for_each(own, taps.weights.end(), [&](double& weight) { weight /= total; });
  }
  return taps;
}

float finish_pass(double sum, const Levels& levels) {
  // Weights in thirds are not exact in binary, and must not push a true half downwards.
  constexpr double kHalf = 0.5 + 1e-9;
  return static_cast<float>(
      levels.is_integer() ? std::clamp(std::floor(sum + kHalf), 0.0, levels.ceiling) : sum);
}

/// Resizes the first axis of [A, B, C], and gives [B, resized A, C].
at::Tensor resize_and_swap(const at::Tensor& pixels, const CubicTaps& taps, const Levels& levels) {
  const at::Tensor input = pixels.contiguous();
  at::Tensor output = at::empty({taps.outputs, input.size(1), input.size(2)}, at::kFloat);
  const std::int64_t row_size = input.size(1) * input.size(2);
  const float* rows = input.const_data_ptr<float>();
  float* resized = output.data_ptr<float>();
  std::vector<double> sums(row_size);
  for (std::int64_t row = 0; row < taps.outputs; ++row) {
    std::ranges::fill(sums, 0);
    for (std::int64_t tap = row * taps.count; tap < (row + 1) * taps.count; ++tap) {
      const float* source = rows + taps.sources[tap] * row_size;
      const double weight = taps.weights[tap];
      for (std::int64_t column = 0; column < row_size; ++column) {
        sums[column] += weight * source[column];
      }
    }
    std::ranges::transform(sums, resized + row * row_size,
                           [&](double sum) { return finish_pass(sum, levels); });
  }
  return output.transpose(0, 1);
}

at::Tensor resize_cubic(const at::Tensor& values, int up, int down, const Levels& levels,
                        Edge edge) {
  const Levels unrounded{.type = at::kFloat};
  at::Tensor pixels = values.permute({1, 2, 0});
  for (const Levels& pass : {up > 1 ? unrounded : levels, levels}) {
    const std::int64_t length = pixels.size(0) / down * down;
    pixels = resize_and_swap(pixels.narrow(0, 0, length), cubic_taps(length, up, down, edge), pass);
  }
  return pixels.contiguous().permute({2, 0, 1});
}

}  // namespace

at::Tensor shrink_bicubic(const at::Tensor& values, int scale, const Levels& levels, Edge edge) {
  return resize_cubic(values, 1, scale, levels, edge);
}

at::Tensor enlarge_bicubic(const at::Tensor& values, int scale, const Levels& levels, Edge edge) {
  return resize_cubic(values, scale, 1, levels, edge);
}

}  // namespace fovea::superres
