#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>

#include "fovea/data/transform/intensity.h"
#include "fovea/data/transform/transforms.h"
#include "fovea/io/image/pixel_values.h"

namespace fovea {
namespace {

/// Windows are for monochrome images only (DICOM PS3.3 C.11.2.1.2).
bool has_header_window(const Image& image) {
  return image.dicom && image.dicom->window_center && image.dicom->window_width &&
         colour_channels(image) == 1;
}

/// Through viewer_range(), then the header's curve, and only then inverted.
at::Tensor as_viewed(const Image& image, const at::Tensor& pixels) {
  const ValueRange range = viewer_range(image, pixels);
  if (!has_header_window(image) || image.dicom->window_curve.empty()) {
    return to_unit_scale(pixels, range);
  }
  const std::vector<float>& curve = image.dicom->window_curve;
  const std::size_t last = curve.size() - 1;
  at::Tensor shown = to_unit_scale(pixels, {range.low, range.high});
  for (float& value : std::span(shown.data_ptr<float>(), static_cast<std::size_t>(shown.numel()))) {
    const double place = value > 0 ? static_cast<double>(value) * static_cast<double>(last) : 0;
    const auto below = static_cast<std::size_t>(place);
    const float level = std::lerp(curve[below], curve[std::min(below + 1, last)],
                                  static_cast<float>(place - static_cast<double>(below)));
    value = range.inverted ? 1 - level : level;
  }
  return shown;
}

}  // namespace

bool is_in_scope(RangeScope scope, at::ScalarType type, double full_scale) {
  return scope == RangeScope::deep ? type != at::kByte : full_scale == 0;
}

ValueRange range_for(const std::optional<DicomInfo>& header, double low, double high) {
  return {low, high, header && header->inverted};
}

ValueRange range_for(const std::optional<DicomInfo>& header, const Window& window) {
  const double half = std::max(window.width - 1, 0.0) / 2;
  return range_for(header, window.center - 0.5 - half, window.center - 0.5 + half);
}

std::optional<ValueRange> stated_range(const Image& image, const std::vector<double>& given,
                                       RangeScope scope) {
  if (!given.empty() && is_in_scope(scope, image.pixels.scalar_type(), image.full_scale)) {
    return range_for(image.dicom, given.size() == 2 ? given[0] : 0, given.back());
  }
  if (image.full_scale > 0) {
    return range_for(image.dicom, 0, image.full_scale);
  }
  return std::nullopt;
}

ValueRange viewer_range(const Image& image, const at::Tensor& pixels) {
  if (has_header_window(image)) {
    return range_for(image.dicom, {*image.dicom->window_center, *image.dicom->window_width});
  }
  if (image.full_scale > 0) {
    return range_for(image.dicom, 0, image.full_scale);
  }
  return with_pixel_values(pixels, [&](const auto* source) {
    const auto [lowest, highest] = std::minmax_element(source, source + pixels.numel());
    return range_for(image.dicom, *lowest, *highest);
  });
}

at::Tensor to_unit_scale(const at::Tensor& pixels, const ValueRange& range) {
  at::Tensor result = at::empty(pixels.sizes(), at::kFloat);
  auto* target = result.data_ptr<float>();
  const double low = range.low;
  const double high = range.high;
  with_pixel_values(pixels, [&]<typename Value>(const Value* source) {
    std::transform(source, source + pixels.numel(), target, [=](Value value) {
      const auto level = static_cast<double>(value);
      if (high <= low) {
        return level > low ? 1.0F : 0.0F;
      }
      return static_cast<float>(std::min(std::max((level - low) / (high - low), 0.0), 1.0));
    });
  });
  if (range.inverted) {
    std::transform(target, target + pixels.numel(), target, [](float value) { return 1 - value; });
  }
  return result;
}

at::Tensor to_eight_bit_scale(const at::Tensor& pixels, const ValueRange& range) {
  if (pixels.scalar_type() == at::kByte && range == ValueRange{0, 255}) {
    return pixels.contiguous();
  }
  if (range.high <= range.low) {
    return to_unit_scale(pixels, range).mul_(255);
  }
  const at::Tensor above_black = pixels.to(at::kFloat) - range.black();
  return above_black.mul_(255 / (range.white() - range.black())).clamp_(0, 255).contiguous();
}

at::Tensor with_white_high(const at::Tensor& values, const ValueRange& range) {
  return range.inverted ? (range.low + range.high) - values.to(at::kFloat) : values;
}

at::Tensor apply_windows(const at::Tensor& pixels, const std::vector<Window>& windows,
                         const std::optional<DicomInfo>& header) {
  std::vector<at::Tensor> channels;
  channels.reserve(windows.size());
  for (const Window& window : windows) {
    channels.push_back(to_unit_scale(pixels, range_for(header, window)));
  }
  return at::cat(channels, -1);
}

at::Tensor display_values(const Image& image, std::int64_t channels, std::int64_t frame) {
  return as_viewed(image, with_channels(image, channels, frame));
}

ScaledPixels scale_pixels(const Image& image, const at::Tensor& pixels,
                          const std::vector<double>& given, bool header_window) {
  const std::optional<ValueRange> range = stated_range(image, given, RangeScope::unscaled);
  if (!range || (image.dicom && header_window)) {
    return {as_viewed(image, pixels)};
  }
  if (image.full_scale == 0) {
    const at::Tensor unit = (pixels - range->low) / (range->high - range->low);
    return {with_white_high(unit, {.inverted = range->inverted})};
  }
  // Resampling in integers would round away signals that are a few counts deep.
  const at::Tensor values = pixels.scalar_type() == at::kByte ? pixels : pixels.to(at::kFloat);
  return {with_white_high(values, *range), range->high};
}

}  // namespace fovea
