#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <span>
#include <vector>

namespace fovea {

enum class TiffNumbers : std::uint8_t { unsigned_integer, signed_integer, floating };
enum class TiffColours : std::uint8_t { direct, white_is_zero, palette, inks };

/// How a TIFF page stores its values, and what they become.
struct TiffSamples {
  int count = 1;
  int bits = 8;
  TiffNumbers numbers = TiffNumbers::unsigned_integer;
  TiffColours colours = TiffColours::direct;
  /// Red, green and blue for each index.
  std::vector<std::uint16_t> palette;
  bool deep_palette = false;
  /// As in ImageReadOptions.
  bool as_labels = false;

  /// Unsigned, and of up to 16 bits: the highest number is white.
  bool has_white() const { return numbers == TiffNumbers::unsigned_integer && bits <= 16; }
  /// Whether a pixel's channels are made from its samples together.
  bool mixes() const { return colours == TiffColours::palette || colours == TiffColours::inks; }
  std::int64_t channels() const { return mixes() ? 3 : count; }
  at::ScalarType type() const;
  double full_scale() const;
  /// Turns stored numbers into pixel values: stretched to the type, and with black lowest.
  void show(std::span<double> values) const;
};

/// Takes the three tables of 2^bits entries. Eight-bit colours, which TIFF scales up, stay so.
void set_tiff_palette(TiffSamples& samples, const std::uint16_t* red, const std::uint16_t* green,
                      const std::uint16_t* blue);

/// Turns rows as libtiff gives them, packed but in this machine's byte order, into pixels.
class TiffRowConverter {
 public:
  explicit TiffRowConverter(const TiffSamples& samples) : samples_(samples) {}

  /// `row` holds `count` samples. The result lasts until the next call.
  const void* convert(const std::uint8_t* row, std::int64_t count);
  /// As convert(), for a row whose samples are all `value`.
  const void* repeat(double value, std::int64_t count);

 private:
  void mix_channels();
  const void* finish();

  const TiffSamples& samples_;
  std::vector<double> values_;
  std::vector<float> converted_;
};

}  // namespace fovea
