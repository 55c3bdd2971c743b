// A TIFF's pages, from their directories alone.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/io/image/pixel_canvas.h"
#include "fovea/io/tiff/tiff_file.h"
#include "fovea/io/tiff/tiff_samples.h"

namespace fovea {

struct TiffReading {
  /// As in ImageReadOptions.
  bool as_labels = false;
  /// The values are measurements, and a palette only says how to show them.
  bool palette_is_display = false;
};

struct TiffPage {
  StoredShape shape;
  TiffSamples samples;
  bool has_alpha = false;
  bool planar = false;
  /// A rare colour space, which libtiff turns into 8-bit RGB.
  bool rendered = false;
};

/// Of the current page, which it also makes ready for decoding.
TiffPage describe_tiff_page(const TiffFile& file, const TiffReading& reading);

/// Whether a strip or tile was never written, as in a sparse file.
bool is_empty_tiff_piece(const TiffFile& file, std::uint32_t piece);

/// What pages must share to be planes of one image.
struct TiffPageKind {
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::int64_t channels = 0;
  int orientation = 1;
  at::ScalarType type = at::kByte;
  double full_scale = 0;

  bool operator==(const TiffPageKind&) const = default;
};

TiffPageKind kind_of(const TiffPage& page);

struct TiffDirectory {
  /// For TiffFile::turn_to().
  std::uint64_t offset = 0;
  TiffPageKind kind;
  /// A thumbnail or an overview of another page.
  bool is_reduced = false;
  /// Tells which pixels of another page are valid.
  bool is_mask = false;
  std::size_t description_hash = 0;
  /// Why the page cannot be decoded. It matters only if the page is needed.
  std::string fault;
};

/// Of a file that was just opened.
std::vector<TiffDirectory> list_tiff_directories(const TiffFile& file, const TiffReading& reading);

}  // namespace fovea
