#include "fovea/data/study/audit/image_facts.h"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <type_traits>
#include <unordered_map>

#include "fovea/base/files/checksum.h"
#include "fovea/io/image/no_data.h"
#include "fovea/io/image/pixel_values.h"
#include "fovea/weights/tensor_bytes.h"

namespace fovea {
namespace {

template <typename Value, typename Count, typename Test>
void measure_channel(const Value* values, std::int64_t count, Count step, bool is_alpha,
                     const Test& is_data, ImageFacts& facts) {
  using Sum = std::conditional_t<std::is_integral_v<Value>, std::uint64_t, double>;
  Sum sum = 0;
  std::int64_t counted = 0;
  Value lowest = std::numeric_limits<Value>::max();
  Value highest = std::numeric_limits<Value>::lowest();
  for (std::int64_t pixel = 0; pixel < count; ++pixel) {
    const Value value = values[pixel * step];
    if (is_data(value)) {
      sum += value;
      ++counted;
      lowest = std::min(lowest, value);
      highest = std::max(highest, value);
    }
  }
  facts.counts.push_back(counted);
  facts.sums.push_back(static_cast<double>(sum));
  if (!is_alpha && counted > 0) {
    facts.minimum = std::min<double>(facts.minimum, lowest);
    facts.maximum = std::max<double>(facts.maximum, highest);
  }
}

template <typename Value>
bool colours_differ(const Value* values, std::int64_t count, std::int64_t channels,
                    std::int64_t colours) {
  for (std::int64_t colour = 1; colour < colours; ++colour) {
    for (std::int64_t pixel = 0; pixel < count; ++pixel) {
      if (std::islessgreater(values[pixel * channels + colour], values[pixel * channels])) {
        return true;
      }
    }
  }
  return false;
}

/// Judged on a sample, and by most pixels, as a mask that was resized or compressed has soft edges.
bool has_few_pixel_values(std::string_view bytes, std::size_t pixel_bytes) {
  constexpr std::size_t kSampled = 509;
  constexpr std::size_t kFew = 16;
  const std::size_t pixels = bytes.size() / pixel_bytes;
  const std::size_t sampled = std::min(pixels, kSampled);
  std::unordered_map<std::string_view, std::size_t> seen;
  for (std::size_t sample = 0; sample < sampled; ++sample) {
    ++seen[bytes.substr(sample * pixels / sampled * pixel_bytes, pixel_bytes)];
    if (seen.size() > kFew + (sampled / 8)) {
      return false;
    }
  }
  std::vector<std::size_t> counts;
  counts.reserve(seen.size());
  for (const auto& [value, count] : seen) {
    counts.push_back(count);
  }
  std::ranges::sort(counts, std::greater());
  counts.resize(std::min(counts.size(), kFew));
  return 8 * std::reduce(counts.begin(), counts.end()) >= 7 * sampled;
}

std::size_t bytes_per_pixel(const Image& image) {
  return image.channels() * image.pixels.element_size();
}

}  // namespace

ImageFacts image_facts(const Image& image) {
  ImageFacts facts{.readable = true,
                   .frames = image.frames(),
                   .height = image.height(),
                   .width = image.width(),
                   .channels = image.channels(),
                   .type = image.pixels.scalar_type(),
                   .full_scale = image.full_scale,
                   .has_alpha = image.has_alpha,
                   .format = image.format,
                   .orientation = image.orientation,
                   .minimum = std::numeric_limits<double>::infinity(),
                   .maximum = -std::numeric_limits<double>::infinity(),
                   .dicom = image.dicom,
                   .described = image.described};
  const std::int64_t count = facts.frames * facts.height * facts.width;
  const std::int64_t colours = colour_channels(image);
  with_pixel_values(image.pixels, [&](const auto* values) {
    with_channel_count(facts.channels, [&](auto channels) {
      for (std::int64_t channel = 0; channel < channels; ++channel) {
        const auto measure = [&](const auto& is_data) {
          measure_channel(values + channel, count, channels, channel >= colours, is_data, facts);
        };
        const std::optional<NoData>& no_data = image.described.no_data;
        if (no_data && image.missing.defined()) {
          const bool* missing = image.missing.const_data_ptr<bool>() + channel;
          std::int64_t pixel = 0;
          measure([&](float value) {
            return !missing[pixel++ * channels] && !is_no_data(value, *no_data);
          });
        } else if (no_data) {
          measure([&](float value) { return !is_no_data(value, *no_data); });
        } else {
          measure([](auto /*value*/) { return true; });
        }
      }
    });
    facts.coloured = colours_differ(values, count, facts.channels, colours);
  });
  if (facts.minimum > facts.maximum) {
    facts.minimum = facts.maximum = 0;
  }
  const at::Tensor pixels = image.pixels.contiguous();
  const std::string_view bytes = tensor_bytes(pixels);
  const std::size_t pixel_bytes = bytes_per_pixel(image);
  facts.digest = pixel_digest(image);
  // Equal extremes too, as 0 and -0 have other bytes.
  facts.is_blank = facts.minimum == facts.maximum ||
                   bytes.substr(pixel_bytes) == bytes.substr(0, bytes.size() - pixel_bytes);
  facts.has_few_values = has_few_pixel_values(bytes, pixel_bytes);
  return facts;
}

std::uint64_t pixel_digest(const Image& image) {
  const at::Tensor pixels = image.pixels.contiguous();
  return checksum(tensor_bytes(pixels),
                  checksum(fmt::format("{} {} {} {}", image.frames(), image.height(), image.width(),
                                       image.channels())));
}

std::int64_t no_data_count(const ImageFacts& facts) {
  return (facts.frames * facts.height * facts.width * facts.channels) -
         std::reduce(facts.counts.begin(), facts.counts.end());
}

bool is_finite(const ImageFacts& facts) {
  return std::ranges::all_of(facts.sums, [](double sum) { return std::isfinite(sum); });
}

std::uint64_t turned_digest(const Image& image) {
  const at::Tensor pixels = image.pixels.contiguous();
  const std::string_view bytes = tensor_bytes(pixels);
  const std::size_t pixel_bytes = bytes_per_pixel(image);
  const std::int64_t height = image.height();
  const std::int64_t width = image.width();
  // A sum has no order, and mirrors and quarter turns keep a pixel's distances from the edges.
  std::uint64_t sum = 0;
  std::size_t at = 0;
  for (std::int64_t frame = 0; frame < image.frames(); ++frame) {
    for (std::int64_t row = 0; row < height; ++row) {
      const std::int64_t down = std::min(row, height - 1 - row);
      for (std::int64_t column = 0; column < width; ++column, at += pixel_bytes) {
        const std::int64_t across = std::min(column, width - 1 - column);
        const std::int64_t place =
            (((frame * kMaxImageSide) + std::min(down, across)) * kMaxImageSide) +
            std::max(down, across);
        sum += checksum(bytes.substr(at, pixel_bytes), place);
      }
    }
  }
  return sum;
}

}  // namespace fovea
