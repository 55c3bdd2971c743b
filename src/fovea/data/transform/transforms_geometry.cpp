#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "fovea/base/error.h"
#include "fovea/data/transform/transforms.h"
#include "fovea/io/image/pixel_values.h"

namespace fovea {
namespace {

/// For each place along one axis of the result, a run of `count` source places and their weights.
struct ResizeTaps {
  std::int64_t count = 0;
  std::vector<std::int64_t> first;
  std::vector<float> weights;
};

ResizeTaps triangle_taps(std::int64_t from, std::int64_t to, bool antialias) {
  const double scale = static_cast<double>(from) / static_cast<double>(to);
  const double radius = antialias ? std::max(scale, 1.0) : 1.0;
  ResizeTaps taps{.count = std::min(from, static_cast<std::int64_t>(std::ceil(2 * radius)))};
  taps.first.resize(to);
  taps.weights.resize(to * taps.count);
  for (std::int64_t place = 0; place < to; ++place) {
    const double centre = (static_cast<double>(place) + 0.5) * scale - 0.5;
    const std::int64_t first = std::clamp<std::int64_t>(
        static_cast<std::int64_t>(std::floor(centre - radius)) + 1, 0, from - taps.count);
    const auto weight = [&](std::int64_t tap) {
      return std::max(0.0, radius - std::abs(static_cast<double>(first + tap) - centre));
    };
    double total = 0;
    for (std::int64_t tap = 0; tap < taps.count; ++tap) {
      total += weight(tap);
    }
    for (std::int64_t tap = 0; tap < taps.count; ++tap) {
      taps.weights[place * taps.count + tap] = static_cast<float>(weight(tap) / total);
    }
    taps.first[place] = first;
  }
  return taps;
}

template <typename Value>
void blend_rows(const Value* rows, std::int64_t stride, const float* weights, std::int64_t count,
                std::vector<float>& blended) {
  float* sums = blended.data();
  const std::size_t length = blended.size();
  std::ranges::fill(blended, 0.0F);
  for (std::int64_t tap = 0; tap < count; ++tap) {
    const float weight = weights[tap];
    const Value* row = rows + tap * stride;
    for (std::size_t index = 0; index < length; ++index) {
      sums[index] += weight * static_cast<float>(row[index]);
    }
  }
}

template <typename Count>
void blend_columns(const float* row, const ResizeTaps& taps, Count channels, float* blended) {
  const float* weights = taps.weights.data();
  for (const std::int64_t first : taps.first) {
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      const float* values = row + first * channels + channel;
      float sum = 0;
      for (std::int64_t tap = 0; tap < taps.count; ++tap) {
        sum += weights[tap] * values[tap * channels];
      }
      *blended++ = sum;
    }
    weights += taps.count;
  }
}

/// Rows are blended first, as that pass runs along memory and leaves fewer rows for the other.
at::Tensor resize_crop(const at::Tensor& pixels, const Crop& crop, std::int64_t height,
                       std::int64_t width, bool antialias) {
  if (pixels.dim() != 3 || std::min({height, width, crop.height, crop.width}) < 1 ||
      std::min(crop.top, crop.left) < 0 || crop.top + crop.height > pixels.size(0) ||
      crop.left + crop.width > pixels.size(1)) {
    throw Error("cannot resize {} x {} pixels at ({}, {}) of an image of shape {} to {} x {}",
                crop.width, crop.height, crop.left, crop.top, c10::str(pixels.sizes()), width,
                height);
  }
  const std::int64_t channels = pixels.size(2);
  if (height == pixels.size(0) && width == pixels.size(1) && crop == Crop{0, 0, height, width}) {
    return pixels.contiguous();
  }
  const ResizeTaps down = triangle_taps(crop.height, height, antialias);
  const ResizeTaps across = triangle_taps(crop.width, width, antialias);
  at::Tensor result = at::empty({height, width, channels}, pixels.options());
  with_pixel_values(pixels, [&]<typename Value>(const Value* source) {
    const std::int64_t stride = pixels.size(1) * channels;
    std::vector<float> wide(crop.width * channels);
    std::vector<float> narrow(width * channels);
    auto* target = static_cast<Value*>(result.data_ptr());
    for (std::int64_t row = 0; row < height; ++row) {
      blend_rows(source + (crop.top + down.first[row]) * stride + crop.left * channels, stride,
                 &down.weights[row * down.count], down.count, wide);
      with_channel_count(
          channels, [&](auto count) { blend_columns(wide.data(), across, count, narrow.data()); });
      target = std::transform(narrow.begin(), narrow.end(), target, to_pixel_value<Value>);
    }
  });
  return result;
}

}  // namespace

at::Tensor resize_antialiased(const at::Tensor& pixels, std::int64_t height, std::int64_t width) {
  return resize_crop(pixels, {0, 0, pixels.size(0), pixels.size(1)}, height, width, true);
}

at::Tensor resize_antialiased(const at::Tensor& pixels, const Crop& crop, std::int64_t height,
                              std::int64_t width) {
  return resize_crop(pixels, crop, height, width, true);
}

at::Tensor resize_bilinear(const at::Tensor& pixels, std::int64_t height, std::int64_t width) {
  return resize_crop(pixels, {0, 0, pixels.size(0), pixels.size(1)}, height, width, false);
}

Crop random_crop_box(std::int64_t height, std::int64_t width, const CropRange& range,
                     Random& random) {
  constexpr int tries = 10;
  const auto rows = static_cast<double>(height);
  const auto columns = static_cast<double>(width);
  Crop crop;
  for (int attempt = 0; attempt < tries; ++attempt) {
    const double area = rows * columns * random.uniform(range.min_area, range.max_area);
    const double aspect =
        std::exp(random.uniform(std::log(range.min_aspect), std::log(range.max_aspect)));
    crop.width = std::llround(std::sqrt(area * aspect));
    crop.height = std::llround(std::sqrt(area / aspect));
    if (crop.width > 0 && crop.width <= width && crop.height > 0 && crop.height <= height) {
      crop.top = random.integer(0, height - crop.height + 1);
      crop.left = random.integer(0, width - crop.width + 1);
      return crop;
    }
  }
  crop.height = std::clamp<std::int64_t>(std::llround(columns / range.min_aspect), 1, height);
  crop.width = std::clamp<std::int64_t>(std::llround(rows * range.max_aspect), 1, width);
  crop.top = (height - crop.height) / 2;
  crop.left = (width - crop.width) / 2;
  return crop;
}

at::Tensor mirror_left_right(const at::Tensor& pixels) {
  at::Tensor result = at::empty(pixels.sizes(), pixels.options());
  const std::int64_t height = pixels.size(0);
  const std::int64_t width = pixels.size(1);
  with_pixel_values(pixels, [&]<typename Value>(const Value* source) {
    with_channel_count(pixels.size(2), [&](auto channels) {
      auto* target = static_cast<Value*>(result.data_ptr());
      for (std::int64_t row = 0; row < height; ++row) {
        for (std::int64_t column = width - 1; column >= 0; --column) {
          std::memcpy(target, source + (row * width + column) * channels, channels * sizeof(Value));
          target += channels;
        }
      }
    });
  });
  return result;
}

}  // namespace fovea
