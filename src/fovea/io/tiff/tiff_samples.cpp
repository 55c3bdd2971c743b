#include "fovea/io/tiff/tiff_samples.h"

#include <c10/util/Half.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "fovea/base/error.h"
#include "fovea/io/image/image_codecs.h"

namespace fovea {
namespace {

template <typename Value>
Value tiff_value_at(const std::uint8_t* row, std::int64_t index) {
  Value value;
  std::memcpy(&value, row + index * sizeof(Value), sizeof(Value));
  return value;
}

std::uint64_t tiff_integer_at(const std::uint8_t* row, std::int64_t index, int bits) {
  std::uint64_t value = 0;
  if (bits % 8 == 0) {
    std::memcpy(&value, row + index * (bits / 8), bits / 8);
    return value;
  }
  const std::int64_t end = (index + 1) * bits;
  for (std::int64_t byte = index * bits / 8; byte < (end + 7) / 8; ++byte) {
    value = value << 8U | row[byte];
  }
  return value >> ((8 - end % 8) % 8) & ((std::uint64_t{1} << bits) - 1);
}

double tiff_sample_at(const std::uint8_t* row, std::int64_t index, const TiffSamples& samples) {
  if (samples.numbers == TiffNumbers::floating) {
    if (samples.bits == 16) {
      return c10::Half(tiff_value_at<std::uint16_t>(row, index), c10::Half::from_bits());
    }
    return samples.bits == 32 ? tiff_value_at<float>(row, index)
                              : tiff_value_at<double>(row, index);
  }
  const std::uint64_t value = tiff_integer_at(row, index, samples.bits);
  if (samples.numbers == TiffNumbers::unsigned_integer) {
    return static_cast<double>(value);
  }
  const int spare = 64 - samples.bits;
  return static_cast<double>(static_cast<std::int64_t>(value << spare) >> spare);
}

void require_exact_tiff_labels(std::span<const double> values, at::ScalarType type) {
  for (const double value : values) {
    const bool fits = value >= std::numeric_limits<std::int32_t>::min() &&
                      value <= std::numeric_limits<std::int32_t>::max();
    if (type == at::kInt && !fits) {
      throw InputError("the label {:.0f} is too large; expected a signed number of 32 bits", value);
    }
    if (type == at::kFloat && fits && std::abs(value) > 1 << 24 &&
        static_cast<float>(value) != value) {
      throw InputError("the label {:.0f} is unsupported as a float; save the mask as integers",
                       value);
    }
  }
}

}  // namespace

at::ScalarType TiffSamples::type() const {
  if (!has_white()) {
    return as_labels && numbers != TiffNumbers::floating ? at::kInt : at::kFloat;
  }
  return (colours == TiffColours::palette ? deep_palette : bits > 8) ? at::kUInt16 : at::kByte;
}

double TiffSamples::full_scale() const {
  if (type() == at::kUInt16) {
    return colours == TiffColours::palette ? 65535 : (1 << bits) - 1;
  }
  return type() == at::kByte ? 255 : 0;
}

void TiffSamples::show(std::span<double> values) const {
  const bool inverted = colours == TiffColours::white_is_zero;
  if (as_labels || colours == TiffColours::palette) {
    return;
  }
  if (has_white()) {
    const double highest = (1 << bits) - 1;
    const double stretch = full_scale() / highest;
    for (double& value : values) {
      value = std::round((inverted ? highest - value : value) * stretch);
    }
  } else if (inverted) {
    // One rule for all files, so that they stay comparable. It keeps 0..1, and a signed range.
    const double mirror = numbers == TiffNumbers::floating ? 1 : -1;
    for (double& value : values) {
      value = mirror - value;
    }
  }
}

void set_tiff_palette(TiffSamples& samples, const std::uint16_t* red, const std::uint16_t* green,
                      const std::uint16_t* blue) {
  std::vector<std::uint16_t>& palette = samples.palette;
  for (int index = 0; index < 1 << samples.bits; ++index) {
    palette.insert(palette.end(), {red[index], green[index], blue[index]});
  }
  if (std::ranges::max(palette) <= 255) {
    return;  // Some writers do not scale at all.
  }
  samples.deep_palette =
      std::ranges::any_of(palette, [](int value) { return value % 256 != 0 && value % 257 != 0; });
  if (!samples.deep_palette) {
    for (std::uint16_t& value : palette) {
      value >>= 8U;
    }
  }
}

void TiffRowConverter::mix_channels() {
  const std::size_t pixels = values_.size() / samples_.count;
  const std::uint32_t white = (1U << samples_.bits) - 1;
  std::vector<double> rgb(3 * pixels);
  for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
    const auto sample = [&](std::size_t index) {
      return static_cast<std::uint32_t>(values_[pixel * samples_.count + index]);
    };
    for (std::size_t channel = 0; channel < 3; ++channel) {
      rgb[3 * pixel + channel] = samples_.colours == TiffColours::palette
                                     ? samples_.palette[std::size_t{3} * sample(0) + channel]
                                     : light_under_inks(sample(channel), sample(3), white);
    }
  }
  values_ = std::move(rgb);
}

const void* TiffRowConverter::convert(const std::uint8_t* row, std::int64_t count) {
  const at::ScalarType type = samples_.type();
  const bool same_numbers = samples_.has_white() || samples_.numbers == TiffNumbers::floating;
  if (samples_.colours == TiffColours::direct && same_numbers &&
      std::cmp_equal(samples_.bits, 8 * at::elementSize(type))) {
    return row;
  }
  values_.resize(count);
  for (std::int64_t index = 0; index < count; ++index) {
    values_[index] = tiff_sample_at(row, index, samples_);
  }
  return finish();
}

const void* TiffRowConverter::repeat(double value, std::int64_t count) {
  values_.assign(count, value);
  return finish();
}

const void* TiffRowConverter::finish() {
  if (samples_.mixes()) {
    mix_channels();
  }
  samples_.show(values_);
  if (samples_.as_labels && samples_.bits >= 32) {
    require_exact_tiff_labels(values_, samples_.type());
  }
  converted_.resize(values_.size());
  store_values(values_, samples_.type(), converted_.data());
  return converted_.data();
}

}  // namespace fovea
