// Resampling and blurring, one axis at a time, for any number of axes.
#pragma once

#include <ATen/core/Tensor.h>

#include <array>
#include <cstdint>
#include <vector>

namespace fovea {

/// `cubic` is the spline through the values, as SciPy's of order 3.
enum class Interpolation : std::uint8_t { nearest, linear, cubic };

/// The spline's weights fall to under a thousandth within this distance.
inline constexpr double kSplineReach = 6;

/// Each result along an axis is a weighted sum of `count` sources, in rising order.
struct AxisTaps {
  std::int64_t count = 1;
  std::vector<std::int64_t> sources;
  std::vector<float> weights;

  std::int64_t size() const { return std::ssize(sources) / count; }
  std::int64_t first_source(std::int64_t result) const { return sources[result * count]; }
  std::int64_t last_source(std::int64_t result) const { return sources[(result + 1) * count - 1]; }
  /// The results from `begin` to `end`, with the sources counted from their first.
  AxisTaps part(std::int64_t begin, std::int64_t end) const;
};

/// Both grids span the same length, and the values at the ends go on beyond them. With
/// `antialiases`, a coarser grid widens the filter.
AxisTaps resampling_taps(std::int64_t from, std::int64_t to, Interpolation interpolation,
                         bool antialiases = false);
AxisTaps gaussian_taps(std::int64_t length, double deviation);

/// `values` are float32. The result is contiguous, and is `values` if the taps change nothing.
at::Tensor filter_axis(const at::Tensor& values, std::int64_t axis, const AxisTaps& taps);

/// For `labels` [depth, height, width] of uint8 or int32: the label whose share of the weights is
/// largest, as if each were resampled by itself.
at::Tensor resample_labels(const at::Tensor& labels, const std::array<AxisTaps, 3>& taps);

}  // namespace fovea
