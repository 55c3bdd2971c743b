#include <ATen/ATen.h>

#include <cmath>

#include "fovea/base/error.h"
#include "fovea/data/transform/intensity.h"
#include "fovea/io/image/pixel_values.h"

namespace fovea {
namespace {

void require_constant_for_each(const std::vector<double>& constants, std::int64_t channels) {
  if (constants.size() != 1 && std::ssize(constants) != channels) {
    throw Error("{} normalisation constants for {} channels", constants.size(), channels);
  }
}

float channel_constant(const std::vector<double>& constants, std::int64_t channel,
                       std::int64_t channels) {
  require_constant_for_each(constants, channels);
  return static_cast<float>(constants[constants.size() == 1 ? 0 : channel]);
}

/// Shaped to broadcast over `values`.
at::Tensor along_channels(const std::vector<double>& constants, const at::Tensor& values,
                          int spatial_axes) {
  require_constant_for_each(constants, values.size(-1 - spatial_axes));
  std::vector<std::int64_t> shape(1 + spatial_axes, 1);
  shape[0] = -1;
  return at::tensor(constants, at::kDouble).view(shape).to(values.device());
}

void require_stored_statistics(const Normalization& normalization) {
  if (normalization.statistics != Statistics::stored) {
    throw Error("this normalisation takes its statistics from each image; call for_image() first");
  }
}

at::Tensor before_standardising(const at::Tensor& values, bool log1p) {
  return log1p ? values.to(at::kDouble).log1p() : values.to(at::kDouble);
}

/// `pixels` and the result are [..., channels].
at::Tensor standardised_pixels(const at::Tensor& pixels, double white,
                               const Normalization& normalization) {
  const std::int64_t channels = pixels.size(-1);
  const std::int64_t length = pixels.size(-2) * channels;
  const std::int64_t rows = pixels.numel() / length;
  // Spelt out for a whole row, so that the loop is the same for any number of channels.
  std::vector<float> gains(length);
  std::vector<float> offsets(length);
  for (std::int64_t channel = 0; channel < channels; ++channel) {
    const float spread = channel_constant(normalization.standard_deviation, channel, channels);
    const float centre = channel_constant(normalization.mean, channel, channels);
    for (std::int64_t index = channel; index < length; index += channels) {
      gains[index] = static_cast<float>(1 / (white * spread));
      offsets[index] = -centre / spread;
    }
  }
  at::Tensor result = at::empty(pixels.sizes(), at::kFloat);
  with_pixel_values(pixels, [&](const auto* source) {
    auto* target = result.data_ptr<float>();
    for (std::int64_t row = 0; row < rows; ++row, source += length, target += length) {
      for (std::int64_t index = 0; index < length; ++index) {
        target[index] = static_cast<float>(source[index]) * gains[index] + offsets[index];
      }
    }
  });
  return result;
}

}  // namespace

at::Tensor normalize(const at::Tensor& values, const Normalization& normalization,
                     int spatial_axes) {
  if (normalization == Normalization()) {
    return values.to(at::kFloat);
  }
  require_stored_statistics(normalization);
  const at::Tensor centred = before_standardising(values, normalization.log1p) -
                             along_channels(normalization.mean, values, spatial_axes);
  return (centred / along_channels(normalization.standard_deviation, values, spatial_axes))
      .to(at::kFloat);
}

at::Tensor denormalize(const at::Tensor& values, const Normalization& normalization,
                       int spatial_axes) {
  if (normalization == Normalization()) {
    return values.to(at::kFloat);
  }
  require_stored_statistics(normalization);
  const at::Tensor spread = along_channels(normalization.standard_deviation, values, spatial_axes);
  const at::Tensor restored =
      (values.to(at::kDouble) * spread) + along_channels(normalization.mean, values, spatial_axes);
  return (normalization.log1p ? restored.expm1() : restored).to(at::kFloat);
}

Normalization for_image(const Normalization& normalization, const at::Tensor& values) {
  if (normalization.statistics == Statistics::stored) {
    return normalization;
  }
  const bool pools_channels = normalization.statistics == Statistics::per_image;
  const Moments moments =
      channel_moments(pools_channels ? values.unsqueeze(0) : values, normalization.log1p);
  Normalization own{
      .log1p = normalization.log1p, .mean = moments.mean, .standard_deviation = moments.variance};
  for (double& spread : own.standard_deviation) {
    spread = std::sqrt(spread) + kBlankImageGuard;
  }
  return own;
}

at::Tensor to_network_input(const at::Tensor& pixels, double white,
                            const Normalization& normalization) {
  if (!normalization.log1p && normalization.statistics == Statistics::stored) {
    return standardised_pixels(pixels, white, normalization).movedim(-1, 0);
  }
  const at::Tensor unit = standardised_pixels(pixels, white, {}).movedim(-1, 0);
  if (!normalization.log1p && normalization.statistics == Statistics::per_image) {
    return (unit - unit.mean()) / (unit.std(/*unbiased=*/false) + kBlankImageGuard);
  }
  return normalize(unit, for_image(normalization, unit), static_cast<int>(unit.dim() - 1));
}

Moments channel_moments(const at::Tensor& values, bool log1p) {
  const at::Tensor rows = before_standardising(values, log1p).flatten(1).cpu();
  const auto [variance, mean] = at::var_mean(rows, {1}, /*unbiased=*/false);
  const auto listed = [](const at::Tensor& row) {
    return std::vector(row.const_data_ptr<double>(), row.const_data_ptr<double>() + row.numel());
  };
  return {static_cast<double>(rows.size(1)), listed(mean), listed(variance)};
}

Normalization fit_normalization(std::span<const Moments> images, bool log1p, double negligible) {
  if (images.empty()) {
    throw Error("a normalisation cannot be fitted to no images");
  }
  Normalization fitted{.log1p = log1p, .mean = {}, .standard_deviation = {}};
  for (std::size_t channel = 0; channel < images.front().mean.size(); ++channel) {
    // Chan's update, which stays exact for a constant channel and for a large offset.
    double count = 0;
    double mean = 0;
    double squares = 0;
    for (const Moments& image : images) {
      const double gap = image.mean.at(channel) - mean;
      const double share = image.count / (count + image.count);
      squares += (image.variance[channel] * image.count) + (gap * gap * count * share);
      mean += gap * share;
      count += image.count;
    }
    const double spread = std::sqrt(squares / count);
    fitted.mean.push_back(mean);
    fitted.standard_deviation.push_back(spread > negligible ? spread : 1);
  }
  return fitted;
}

}  // namespace fovea
