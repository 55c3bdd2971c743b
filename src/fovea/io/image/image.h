#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <optional>
#include <string>

#include "fovea/base/files/files.h"

namespace fovea {

/// The DICOM header fields that Fovea uses. Names and birth dates are never read.
struct DicomInfo {
  std::string modality;
  /// BodyPartExamined, such as "HEAD" or "CHEST"; often empty.
  std::string body_part;
  /// A one-way hash of PatientID; empty when the file has none.
  std::string patient;
  std::string series;
  /// Millimetres along the slice normal, else SliceLocation, else InstanceNumber.
  std::optional<double> position;
  /// The header's first window, in rescaled values.
  std::optional<double> window_center;
  std::optional<double> window_width;
  /// MONOCHROME1: low values are white. The pixels are not yet inverted.
  bool inverted = false;
};

/// Decoded values: upright, palette and colour space resolved, DICOM rescale applied; not yet
/// inverted, windowed or normalised.
struct Image {
  /// [frames, height, width, channels], contiguous. Channels are grey or RGB, then alpha; a TIFF
  /// may have any number. uint8 up to 8 bits (fewer are stretched to 0..255), uint16 up to 16
  /// unsigned bits, and float32 for everything else.
  at::Tensor pixels;
  /// The value of white: 255, 4095 for 12 bits, 65535. 0 when the file does not say (float32).
  double full_scale = 0;
  bool has_alpha = false;
  /// "png", "jpeg", "tiff", "bmp" or "dicom".
  std::string format;
  /// The EXIF orientation, 1 to 8, that was applied.
  int orientation = 1;
  std::optional<DicomInfo> dicom;
  /// TIFF pages that are not among the frames, as their size or type is not the first page's.
  std::int64_t other_pages = 0;

  std::int64_t frames() const { return pixels.size(0); }
  std::int64_t height() const { return pixels.size(1); }
  std::int64_t width() const { return pixels.size(2); }
  std::int64_t channels() const { return pixels.size(3); }
};

/// All channels but alpha.
inline std::int64_t colour_channels(const Image& image) {
  return image.channels() - (image.has_alpha ? 1 : 0);
}

/// Over all frames: 46,340 pixels a side for a square.
inline constexpr std::int64_t kMaxImagePixels = std::int64_t{1} << 31;
inline constexpr std::int64_t kMaxImageSide = 1'000'000;
inline constexpr std::int64_t kMaxImageBytes = std::int64_t{16} << 30;

struct ImageReadOptions {
  /// Takes a truncated JPEG as far as it decodes.
  bool accept_truncated = false;
};

/// Tells the format by content. Throws InputError with the path and the cause. Thread-safe.
Image read_image(const Path& path, const ImageReadOptions& options = {});

struct ImageShape {
  std::int64_t frames = 0;
  /// Upright, as read_image() gives them.
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::int64_t channels = 0;
  int orientation = 1;
};

/// Reads only the header, so the pixels may still be damaged.
ImageShape read_image_shape(const Path& path);

/// In pixels from the image's top left corner: the first pixel's centre is (0.5, 0.5).
struct ImagePoint {
  double x = 0;
  double y = 0;
};

/// Where a point of the image as stored lies in the upright image, by the rule that moves the
/// pixels. `height` and `width` are those of the upright image.
ImagePoint upright_point(ImagePoint stored, int orientation, std::int64_t height,
                         std::int64_t width);

/// Whether the file's first bytes are those of a format that read_image() knows.
bool has_image_content(const Path& path);

/// `pixels`: [height, width, channels]. PNG takes uint8 and uint16 with 1 to 4 channels; TIFF
/// takes those and float32, with any number, and also [frames, height, width, channels].
void write_png(const Path& path, const at::Tensor& pixels);
/// What write_png() would write.
std::string png_bytes(const at::Tensor& pixels);
void write_tiff(const Path& path, const at::Tensor& pixels);

/// Whether a PNG holds such pixels without losing values or taking a channel for alpha.
bool suits_png(at::ScalarType type, std::int64_t colours);
/// Adds ".png" to `stem` where that suits, and else ".tif". Gives the file.
Path write_lossless(const Path& stem, const at::Tensor& pixels, std::int64_t colours);

}  // namespace fovea
