// What an image's numbers mean, in two stages with room for resampling between them:
//
//   1. The range: which values are black and white in this image.
//   2. The normalisation: from there to what a network sees, and back.
//
// All of it works on any number of spatial axes. Pixels are [..., channels] of uint8, uint16 or
// float32, and a result may share their memory. data/study/fitted_range.h fits a range to a data
// set.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "fovea/base/json/json_fields.h"
#include "fovea/io/image/image.h"

namespace fovea {

/// In the image's own units.
struct ValueRange {
  double low = 0;
  double high = 1;
  /// MONOCHROME1: `low` is white. Every function that takes a range honours this.
  bool inverted = false;

  double black() const { return inverted ? high : low; }
  double white() const { return inverted ? low : high; }
  bool operator==(const ValueRange&) const = default;
};

/// DICOM's linear window. A width of 1 or less is a step.
struct Window {
  double center = 0;
  double width = 1;

  bool operator==(const Window&) const = default;
};

void visit(Window& window, const auto& field) {
  field("center", window.center);
  field("width", window.width);
}

/// The images for which a fitted or given range holds. The others go by their full scale.
enum class RangeScope : std::uint8_t {
  /// Those that state no full scale.
  unscaled,
  /// Those of more than 8 bits.
  deep,
};

bool is_in_scope(RangeScope scope, at::ScalarType type, double full_scale);

/// From `low` to `high`, inverted if the header says so.
ValueRange range_for(const std::optional<DicomInfo>& header, double low, double high);
ValueRange range_for(const std::optional<DicomInfo>& header, const Window& window);
/// `given` ({}, {high} or {low, high}) within its scope, else the full scale, else nothing.
std::optional<ValueRange> stated_range(const Image& image, const std::vector<double>& given,
                                       RangeScope scope);
/// A monochrome header's window, else the full scale, else the extremes of `pixels`, which are the
/// image's. display_values() and scale_pixels() follow the window's curve too.
ValueRange viewer_range(const Image& image, const at::Tensor& pixels);

/// float32, clipped to 0 for black and 1 for white.
at::Tensor to_unit_scale(const at::Tensor& pixels, const ValueRange& range);
/// Clipped to 0 for black and 255 for white: uint8 that is so already, and else float32.
at::Tensor to_eight_bit_scale(const at::Tensor& pixels, const ValueRange& range);
/// In the same units and any layout, unclipped, with the higher value the brighter: float32 if
/// that changes anything. It is its own inverse.
at::Tensor with_white_high(const at::Tensor& values, const ValueRange& range);
/// to_unit_scale() of `pixels` [..., 1] for each window: [..., windows].
at::Tensor apply_windows(const at::Tensor& pixels, const std::vector<Window>& windows,
                         const std::optional<DicomInfo>& header);
/// with_channels() as a viewer shows it, float32 in 0..1.
at::Tensor display_values(const Image& image, std::int64_t channels, std::int64_t frame = 0);

/// Pixels in which 0 is black.
struct ScaledPixels {
  at::Tensor pixels;
  double white = 1;
};

/// Readies `pixels`, which are the image's, for resampling: uint8 stays so, and the rest becomes
/// float32. They go by stated_range() for RangeScope::unscaled, unclipped. Without one, and for
/// DICOM if `header_window`, they are as a viewer shows them.
ScaledPixels scale_pixels(const Image& image, const at::Tensor& pixels,
                          const std::vector<double>& given, bool header_window);

/// Added to an image's own standard deviation.
inline constexpr double kBlankImageGuard = 1e-6;

/// Where a normalisation's mean and standard deviation come from.
enum class Statistics : std::uint8_t { stored, per_image, per_image_and_channel };

/// (value - mean) / standard deviation. The default changes nothing.
struct Normalization {
  /// Takes log(1 + value) first.
  bool log1p = false;
  Statistics statistics = Statistics::stored;
  /// One value, or one for each channel.
  std::vector<double> mean = {0};
  std::vector<double> standard_deviation = {1};

  bool operator==(const Normalization&) const = default;
};

/// `values` are [..., channels, spatial axes], on any device. Both work in float64 and give
/// float32, and need stored statistics: see for_image().
at::Tensor normalize(const at::Tensor& values, const Normalization& normalization,
                     int spatial_axes);
at::Tensor denormalize(const at::Tensor& values, const Normalization& normalization,
                       int spatial_axes);
/// With the statistics of `values` [channels, ...] stored, if it takes them from each image. Their
/// standard deviation is raised by kBlankImageGuard.
Normalization for_image(const Normalization& normalization, const at::Tensor& values);

/// The normalisation of value / `white`, for loader threads: float32 [channels, ...], with
/// channels last in memory.
at::Tensor to_network_input(const at::Tensor& pixels, double white,
                            const Normalization& normalization = {});

/// Of each channel, over `count` values.
struct Moments {
  double count = 0;
  std::vector<double> mean;
  std::vector<double> variance;
};

/// `values`: [channels, ...].
Moments channel_moments(const at::Tensor& values, bool log1p = false);
/// Pools the images' moments, which were taken with the same `log1p`. A channel that varies by no
/// more than `negligible` is shifted but not scaled.
Normalization fit_normalization(std::span<const Moments> images, bool log1p = false,
                                double negligible = 0);

}  // namespace fovea
