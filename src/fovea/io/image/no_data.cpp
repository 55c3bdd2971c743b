#include "fovea/io/image/no_data.h"

#include <ATen/ATen.h>

#include <optional>
#include <vector>

#include "fovea/io/image/pixel_values.h"

namespace fovea {

void set_aside_no_data(Image& image) {
  if (!image.described.no_data) {
    return;
  }
  const NoData no_data = *image.described.no_data;
  const bool high_is_dark = image.dicom && image.dicom->inverted;
  const std::int64_t count = image.pixels.numel();
  const std::int64_t channels = image.channels();
  image.pixels = image.pixels.contiguous();
  with_pixel_values(image.pixels, [&]<typename Value>(const Value* stored) {
    const auto is_missing = [&](Value value) { return is_no_data(value, no_data); };
    const at::Tensor masked = image.missing;
    if (!masked.defined() && std::none_of(stored, stored + count, is_missing)) {
      return;
    }
    image.missing = at::empty(image.pixels.sizes(), at::kBool);
    auto* missing = image.missing.data_ptr<bool>();
    std::transform(stored, stored + count, missing, is_missing);
    if (masked.defined()) {
      image.missing.logical_or_(masked);
    }
    auto* values = static_cast<Value*>(image.pixels.data_ptr());
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      std::optional<Value> darkest;
      for (std::int64_t at = channel; at < count; at += channels) {
        if (!missing[at] && (!darkest || (values[at] > *darkest) == high_is_dark)) {
          darkest = values[at];
        }
      }
      for (std::int64_t at = channel; at < count; at += channels) {
        values[at] = missing[at] ? darkest.value_or(0) : values[at];
      }
    }
  });
}

std::optional<NoData> no_data_within(at::ScalarType type, const std::optional<NoData>& no_data) {
  if (!no_data || type == at::kFloat) {
    return no_data;
  }
  // The last is the highest float that an int32 holds.
  const float highest = type == at::kByte ? 255 : (type == at::kUInt16 ? 65535 : 2147483520.0F);
  const NoData held{std::max(std::ceil(no_data->low), type == at::kInt ? -2147483648.0F : 0),
                    std::min(std::floor(no_data->high), highest)};
  return held.low <= held.high ? std::optional(held) : std::nullopt;
}

std::optional<float> no_data_mark(at::ScalarType type, const std::optional<NoData>& no_data) {
  const std::optional<NoData> held = no_data_within(type, no_data);
  if (!held) {
    return std::nullopt;
  }
  return std::abs(held->high) > std::abs(held->low) ? held->high : held->low;
}

void put_no_data(const at::Tensor& pixels, const at::Tensor& missing, float mark) {
  const bool* is_missing = missing.const_data_ptr<bool>();
  with_pixel_values(pixels, [&]<typename Value>(const Value* /*of its type*/) {
    auto* values = static_cast<Value*>(pixels.data_ptr());
    const auto stored = static_cast<Value>(mark);
    const std::int64_t count = pixels.numel();
    for (std::int64_t at = 0; at < count; ++at) {
      if (is_missing[at]) {
        values[at] = stored;
      } else if (std::is_integral_v<Value> && values[at] == stored) {
        values[at] = static_cast<Value>(stored > 0 ? stored - 1 : 1);
      }
    }
  });
}

}  // namespace fovea
