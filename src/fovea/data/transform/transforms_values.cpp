#include <ATen/ATen.h>

#include <algorithm>
#include <vector>

#include "fovea/base/error.h"
#include "fovea/data/transform/pixel_values.h"
#include "fovea/data/transform/transforms.h"

namespace fovea {
namespace {

/// gain * value + offset within 0..`highest`, as `Target`.
template <typename Target, typename Value>
void map_linearly(const Value* source, float gain, float offset, float highest,
                  const at::Tensor& result) {
  std::transform(source, source + result.numel(), static_cast<Target*>(result.data_ptr()),
                 [=](Value value) {
                   const float mapped = gain * static_cast<float>(value) + offset;
                   return to_pixel_value<Target>(std::min(std::max(mapped, 0.0F), highest));
                 });
}

at::Tensor blend_with_level(const at::Tensor& pixels, double factor, double level, double white) {
  at::Tensor result = at::empty(pixels.sizes(), pixels.options());
  with_pixel_values(pixels, [&]<typename Value>(const Value* source) {
    map_linearly<Value>(source, static_cast<float>(factor),
                        static_cast<float>((1 - factor) * level), static_cast<float>(white),
                        result);
  });
  return result;
}

double mean_grey(const at::Tensor& pixels) {
  return with_pixel_values(pixels, [&](const auto* source) {
    const std::int64_t step = pixels.size(2) == 3 ? 3 : 1;
    const std::int64_t count = pixels.numel() / step;
    double sum = 0;
    for (std::int64_t index = 0; index < count; ++index) {
      sum += step == 3 ? grey_of(source + 3 * index) : static_cast<float>(source[index]);
    }
    return sum / static_cast<double>(count);
  });
}

/// float32, 0 at `black` and 1 at `white`.
at::Tensor stretch_to_unit(const at::Tensor& pixels, double black, double white) {
  at::Tensor result = at::empty(pixels.sizes(), at::kFloat);
  with_pixel_values(pixels, [&]<typename Value>(const Value* source) {
    std::transform(source, source + pixels.numel(), result.data_ptr<float>(), [=](Value value) {
      const auto level = static_cast<double>(value);
      if (white <= black) {
        return level > black ? 1.0F : 0.0F;
      }
      return static_cast<float>(std::min(std::max((level - black) / (white - black), 0.0), 1.0));
    });
  });
  return result;
}

at::Tensor stretch_own_range(const at::Tensor& pixels) {
  return with_pixel_values(pixels, [&](const auto* source) {
    const auto [lowest, highest] = std::minmax_element(source, source + pixels.numel());
    return stretch_to_unit(pixels, *lowest, *highest);
  });
}

float channel_constant(const std::vector<double>& values, std::int64_t channel,
                       std::int64_t channels) {
  if (values.size() != 1 && std::ssize(values) != channels) {
    throw Error("{} normalisation constants for {} channels", values.size(), channels);
  }
  return static_cast<float>(values[values.size() == 1 ? 0 : channel]);
}

}  // namespace

at::Tensor adjust_brightness(const at::Tensor& pixels, double factor, double white) {
  return blend_with_level(pixels, factor, 0, white);
}

at::Tensor adjust_contrast(const at::Tensor& pixels, double factor, double white) {
  return blend_with_level(pixels, factor, mean_grey(pixels), white);
}

at::Tensor adjust_saturation(const at::Tensor& pixels, double factor, double white) {
  if (pixels.size(2) != 3) {
    return pixels.contiguous();
  }
  at::Tensor result = at::empty(pixels.sizes(), pixels.options());
  const auto gain = static_cast<float>(factor);
  const auto highest = static_cast<float>(white);
  const std::int64_t count = pixels.numel();
  with_pixel_values(pixels, [&]<typename Value>(const Value* source) {
    auto* target = static_cast<Value*>(result.data_ptr());
    for (std::int64_t first = 0; first < count; first += 3) {
      const float grey = grey_of(source + first);
      for (std::int64_t index = first; index < first + 3; ++index) {
        const float value = grey + gain * (static_cast<float>(source[index]) - grey);
        target[index] = to_pixel_value<Value>(std::min(std::max(value, 0.0F), highest));
      }
    }
  });
  return result;
}

at::Tensor with_channels(const Image& image, std::int64_t channels, std::int64_t frame) {
  at::Tensor pixels = image.pixels[frame];
  const std::int64_t from = image.channels();
  if (from == channels) {
    return pixels;
  }
  const std::int64_t colours_from = from - (image.has_alpha ? 1 : 0);
  const bool plain = (colours_from == 1 || colours_from == 3) && channels <= 4;
  if (!plain && colours_from != channels) {
    throw InputError("the image has {} channels; expected {}", from, channels);
  }
  const std::int64_t colours_to = plain && channels % 2 == 0 ? channels - 1 : channels;
  const auto opaque = static_cast<float>(image.full_scale > 0 ? image.full_scale : 1);
  const std::int64_t count = image.height() * image.width();
  at::Tensor result = at::empty({image.height(), image.width(), channels}, pixels.options());
  with_pixel_values(pixels, [&]<typename Value>(const Value* source) {
    auto* target = static_cast<Value*>(result.data_ptr());
    for (std::int64_t pixel = 0; pixel < count; ++pixel, source += from, target += channels) {
      if (colours_from == colours_to) {
        std::copy_n(source, colours_to, target);
      } else if (colours_from == 1) {
        std::fill_n(target, 3, *source);
      } else {
        *target = to_pixel_value<Value>(grey_of(source));
      }
      if (colours_to < channels) {
        target[colours_to] = image.has_alpha ? source[colours_from] : to_pixel_value<Value>(opaque);
      }
    }
  });
  return result;
}

at::Tensor apply_window(const at::Tensor& pixels, double center, double width) {
  const double half = std::max(width - 1, 0.0) / 2;
  return stretch_to_unit(pixels, center - 0.5 - half, center - 0.5 + half);
}

at::Tensor display_values(const Image& image, std::int64_t channels, std::int64_t frame) {
  const at::Tensor pixels = with_channels(image, channels, frame);
  const DicomInfo dicom = image.dicom.value_or(DicomInfo{});
  at::Tensor shown;
  if (dicom.window_center && dicom.window_width) {
    shown = apply_window(pixels, *dicom.window_center, *dicom.window_width);
  } else {
    shown = image.full_scale > 0 ? stretch_to_unit(pixels, 0, image.full_scale)
                                 : stretch_own_range(pixels);
  }
  if (dicom.inverted) {
    map_linearly<float>(shown.const_data_ptr<float>(), -1, 1, 1, shown);
  }
  return shown;
}

at::Tensor to_network_input(const at::Tensor& pixels, double white, const std::vector<double>& mean,
                            const std::vector<double>& deviation) {
  const std::int64_t height = pixels.size(0);
  const std::int64_t channels = pixels.size(2);
  const std::int64_t length = pixels.size(1) * channels;
  // Spelt out for a whole row, so that the loop is the same for any number of channels.
  std::vector<float> gains(length);
  std::vector<float> offsets(length);
  for (std::int64_t channel = 0; channel < channels; ++channel) {
    const float spread = channel_constant(deviation, channel, channels);
    const float centre = channel_constant(mean, channel, channels);
    for (std::int64_t index = channel; index < length; index += channels) {
      gains[index] = static_cast<float>(1 / (white * spread));
      offsets[index] = -centre / spread;
    }
  }
  const at::Tensor result = at::empty(pixels.sizes(), at::kFloat);
  with_pixel_values(pixels, [&](const auto* source) {
    auto* target = result.data_ptr<float>();
    for (std::int64_t row = 0; row < height; ++row, source += length, target += length) {
      for (std::int64_t index = 0; index < length; ++index) {
        target[index] = static_cast<float>(source[index]) * gains[index] + offsets[index];
      }
    }
  });
  return result.permute({2, 0, 1});
}

}  // namespace fovea
