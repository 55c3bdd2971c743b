#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fovea/base/files/files.h"
#include "fovea/io/image/place.h"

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
  /// The header's display rule where it is no straight line: the brightness, from 0 to 1, at even
  /// steps from the window's low end to its high end.
  std::vector<float> window_curve;
  /// Low values are white. The pixels are not yet inverted.
  bool inverted = false;
  /// Each frame's `position`, where a file or a folder of several slices gives them.
  std::vector<double> frame_positions;
  /// ImageOrientationPatient: the directions of a row and of a column.
  std::optional<std::array<Vector3, 2>> plane;
  /// What tells apart the volumes of one series, such as echoes or time points; often empty.
  std::string phase;
  bool is_localizer = false;
};

/// The decoded values that stand for no measurement. NaN then does too.
struct NoData {
  float low = 0;
  float high = 0;
};

/// What a file says about its values.
struct ImageDescription {
  Place place;
  /// Whether the frames of a time point are slices, and not pages of unknown meaning.
  bool has_depth = false;
  /// Frames run through all slices of the first time point, and then the next.
  std::int64_t time_points = 1;
  /// A volume file's fourth axis always gives the channels. This is whether the file calls it time.
  bool channels_are_time = false;
  std::optional<NoData> no_data;
  /// What the file holds beside the pixels that were read, such as "3 pages of another size".
  std::vector<std::string> passed_over;
};

/// Decoded values: upright, palette and colour space resolved, DICOM rescale applied; not yet
/// inverted, windowed or normalised.
struct Image {
  /// [frames, height, width, channels], contiguous. Channels are grey or RGB, then alpha; a TIFF
  /// may have any number. uint8 up to 8 bits (fewer are stretched to 0..255), uint16 up to 16
  /// unsigned bits, and float32 for everything else; but see `as_labels`.
  at::Tensor pixels;
  /// The value of white: 255, 4095 for 12 bits, 65535. 0 when the file does not say (float32).
  double full_scale = 0;
  bool has_alpha = false;
  /// "png", "jpeg", "tiff", "bmp", "gif", "dicom", "nifti", "nrrd" or "metaimage".
  std::string format;
  /// The EXIF orientation, 1 to 8, that was applied.
  int orientation = 1;
  std::optional<DicomInfo> dicom;
  ImageDescription described;
  /// Set by set_aside_no_data(), or from a file's own mask: bool, shaped as `pixels`. Undefined
  /// where every value is data.
  at::Tensor missing;

  std::int64_t frames() const { return pixels.size(0); }
  std::int64_t height() const { return pixels.size(1); }
  std::int64_t width() const { return pixels.size(2); }
  std::int64_t channels() const { return pixels.size(3); }
  VoxelGrid grid() const { return {frames(), height(), width(), described.place}; }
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
  /// For read_mask(): palette indices and samples under 8 bits stay as they are stored, nothing is
  /// inverted, and whole numbers that are signed or of 32 bits become int32.
  bool as_labels = false;
};

/// Gives the values as stored, no-data too. A folder is one DICOM series.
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

/// What a listing should know of a file with an image's content.
struct ImageFileRole {
  /// If it is sound and yet no image, what it is: "DICOM objects without an image".
  std::string other_kind;
  /// The other files that hold its pixels, and so are no images of their own.
  std::vector<Path> parts;
};

/// From the header. A file that cannot be read has no role, and is left for read_image() to report.
ImageFileRole image_file_role(const Path& path);

/// `pixels`: [height, width, channels]. PNG takes uint8 and uint16 with 1 to 4 channels; TIFF
/// takes those and float32, with any number, and also [frames, height, width, channels].
void write_png(const Path& path, const at::Tensor& pixels);
/// What write_png() would write.
std::string png_bytes(const at::Tensor& pixels);
void write_tiff(const Path& path, const at::Tensor& pixels);
/// As PNG, as a volume, or else as TIFF, by the path's suffix, with as much of its description as
/// that format holds. The last two also take int32.
void write_image(const Path& path, const Image& image);

/// Whether a PNG holds such pixels without losing values or taking a channel for alpha.
bool suits_png(at::ScalarType type, std::int64_t colours);
/// Adds ".png" to `stem` where that loses nothing, and else ".tif". Gives the file.
Path write_lossless(const Path& stem, const at::Tensor& pixels, std::int64_t colours,
                    const ImageDescription& described = {});

}  // namespace fovea
