#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/data/transform/transforms.h"
#include "fovea/io/image/pixel_values.h"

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

at::Tensor normal_noise(Random& random, at::IntArrayRef shape) {
  at::Tensor noise = at::empty(shape, at::kFloat);
  random.fill_normal({noise.data_ptr<float>(), static_cast<std::size_t>(noise.numel())});
  return noise;
}

at::Tensor normal_noise(Key key, at::IntArrayRef shape) {
  Random random(key);
  return normal_noise(random, shape);
}

}  // namespace fovea
