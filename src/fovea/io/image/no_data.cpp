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

}  // namespace fovea
