#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fovea/io/image/image.h"

namespace fovea {

/// What one look at a file showed. Fields mean what they do in Image.
struct ImageFacts {
  /// False only where `score` does without the image; then no other field is set.
  bool readable = false;
  std::int64_t frames = 0;
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::int64_t channels = 0;
  at::ScalarType type = at::kByte;
  double full_scale = 0;
  bool has_alpha = false;
  std::string format;
  int orientation = 1;
  /// Whether its colour channels differ anywhere: false for grey saved as RGB.
  bool coloured = false;
  /// Over all frames, and all channels but alpha. No-data values are left out.
  double minimum = 0;
  double maximum = 0;
  /// For each channel, over its `counts` values that are data.
  std::vector<std::int64_t> counts;
  std::vector<double> sums;
  std::optional<DicomInfo> dicom;
  ImageDescription described;
  /// Of the shape and all pixels, as stored.
  std::uint64_t digest = 0;
  /// Whether it holds as few different pixels as a mask does.
  bool has_few_values = false;
  /// Whether all its pixels are the same.
  bool is_blank = false;
  /// Equal for mirrored and turned copies too. Only for a reader without near duplicates.
  std::uint64_t turned_digest = 0;
};

/// All but `turned_digest`. `image` is as read_image() gives it, with its no-data in place.
ImageFacts image_facts(const Image& image);
std::uint64_t pixel_digest(const Image& image);
std::int64_t no_data_count(const ImageFacts& facts);
bool is_finite(const ImageFacts& facts);
std::uint64_t turned_digest(const Image& image);

inline std::int64_t colour_channels(const ImageFacts& facts) {
  return facts.channels - (facts.has_alpha ? 1 : 0);
}

}  // namespace fovea
