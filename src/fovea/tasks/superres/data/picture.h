#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <optional>
#include <string>

#include "fovea/base/random.h"
#include "fovea/io/image/image.h"

namespace fovea::superres {

/// What the numbers of an image mean.
struct Levels {
  /// How the file stores them: uint8, uint16 or float32.
  at::ScalarType type = at::kByte;
  /// The declared range: the value that counts as white for the network, and the PSNR peak.
  double peak = 255;
  /// The largest value that the file can hold; 0 for floats.
  double ceiling = 255;
  /// MONOCHROME1: the lowest value is white. Only what leaves Fovea is turned; see as_shown().
  bool inverted = false;

  bool is_integer() const { return type != at::kFloat; }
};

struct Picture {
  /// float32 [channels, height, width], in the file's own units.
  at::Tensor values;
  Levels levels;
};

struct Pair {
  Picture low;
  /// Exactly `scale` times the size of `low`.
  Picture high;
  /// bool [1, H, W] on the grid of `high`: where either side has no data. Often undefined.
  at::Tensor missing;
};

/// What a file says of itself, which is all but the peak.
Levels stored_levels(at::ScalarType type, double full_scale,
                     const std::optional<DicomInfo>& header);

/// "uint8", "uint16" or "float32".
std::string type_name(at::ScalarType type);

/// Stored pixels [H, W, C] as float32 [C, H, W], channels last in memory.
at::Tensor planes_of(const at::Tensor& pixels);

/// Integer data are clamped to what the file can hold and rounded, ties to even. Floats stay.
at::Tensor quantize(const at::Tensor& values, const Levels& levels);

/// [C, H, W] quantised, as stored pixels [H, W, C].
at::Tensor pixels_of(const at::Tensor& values, const Levels& levels);

/// BT.601 luma [..., 1, H, W] of RGB [..., 3, H, W]: 16 to 235 where white is 255.
at::Tensor luma(const at::Tensor& rgb, double peak);

/// Adding the same to R, G and B changes luma by 219/255 of it, and leaves Cb and Cr alone.
inline constexpr double kRgbPerLuma = 255.0 / 219;

/// Whether match_channels() can turn `from` channels into `to`.
bool channels_convert(std::int64_t from, std::int64_t to);

/// [C, H, W] with `channels` channels: grey is repeated, and RGB becomes luma.
at::Tensor match_channels(const at::Tensor& values, std::int64_t channels, double peak);

/// gx^2 + gy^2 from unpadded Sobel filters: [..., H, W] to [..., H - 2, W - 2].
at::Tensor sobel_energy(const at::Tensor& values);

/// With the higher value the brighter, in the same type and any layout. Integers turn within the
/// file's full scale, and floats change sign. It is its own inverse.
at::Tensor as_shown(const at::Tensor& values, const Levels& levels);

/// `values` of an image with the levels `from`, in the units of one with the levels `to`.
at::Tensor in_units_of(const at::Tensor& values, const Levels& from, const Levels& to);

/// Integer data stay whole and within what the file can hold.
at::Tensor with_gaussian_noise(const Picture& picture, double standard_deviation, Key key);

}  // namespace fovea::superres
