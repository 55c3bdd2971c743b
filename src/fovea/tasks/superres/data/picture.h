#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <string>

namespace fovea::superres {

/// What the numbers of an image mean.
struct Levels {
  /// How the file stores them: uint8, uint16 or float32.
  at::ScalarType type = at::kByte;
  /// The declared range: the value that counts as white for the network, and the PSNR peak.
  double peak = 255;
  /// The largest value that the file can hold; 0 for floats.
  double ceiling = 255;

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
};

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

/// Whether match_channels() can turn `from` channels into `to`.
bool channels_convert(std::int64_t from, std::int64_t to);

/// [C, H, W] with `channels` channels: grey is repeated, and RGB becomes luma.
at::Tensor match_channels(const at::Tensor& values, std::int64_t channels, double peak);

/// gx^2 + gy^2 from unpadded Sobel filters: [..., H, W] to [..., H - 2, W - 2].
at::Tensor sobel_energy(const at::Tensor& values);

inline constexpr int kViewCount = 8;

/// One of the 8 combinations of the two mirrors and the transposition, on the last two axes.
/// View 0 changes nothing.
at::Tensor to_view(const at::Tensor& values, int view);
at::Tensor from_view(const at::Tensor& values, int view);

}  // namespace fovea::superres
