#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fovea/io/dicom/dicom_data_set.h"
#include "fovea/io/dicom/frame_codecs.h"

namespace fovea {

/// How a DICOM header says that its pixels are stored.
struct DicomPixelFormat {
  std::int64_t frames = 1;
  FrameLayout layout;
  std::string photometric;
  int bits_allocated = 0;
  int bits_stored = 0;
  /// How many bits of each word lie below the value.
  int shift = 0;
  bool is_signed = false;
  bool is_float = false;
  bool planar = false;
};

bool has_dicom_pixels(const DicomDataSet& data);

/// Throws InputError if the data set has no pixels, or describes them wrongly.
DicomPixelFormat dicom_pixel_format(const DicomDataSet& data);

/// The stored values of a file, one frame at a time, whatever its transfer syntax.
class DicomFrames {
 public:
  /// Throws InputError unless the file holds the frames that `format` declares.
  DicomFrames(const DicomFile& file, const DicomPixelFormat& format);

  void load(std::int64_t frame);
  /// The samples of each pixel side by side, from the frame that was loaded last.
  void read_row(std::int64_t row, std::span<double> values) const;
  /// Whether those samples are still luma and chroma.
  bool is_ycbcr() const {
    return format_.photometric.starts_with("YBR_FULL") && !decoded_.made_rgb;
  }

 private:
  enum class Coding : std::uint8_t { plain, rle, jpeg, jpeg_ls, jpeg_2000 };

  static Coding coding_of(const std::string& syntax);
  void check_plain_size();
  void find_compressed_frames();
  void decode(std::string_view bytes);
  std::int64_t place(std::int64_t pixel, std::int64_t sample) const;
  std::uint64_t word(std::int64_t index) const;
  double value_of(std::uint64_t bits) const;

  /// Of the loaded frame: a codec may overrule the header's bits and planes.
  DicomPixelFormat format_;
  int declared_bits_;
  /// Whether a compressed stream may hold an overlay above the declared bits.
  bool may_hold_overlay_ = false;
  DicomElement pixels_;
  Coding coding_ = Coding::plain;
  /// Two pixels share their chroma, in the order Y Y Cb Cr.
  bool subsampled_ = false;
  std::vector<std::vector<std::string_view>> fragments_;
  /// From one uncompressed frame to the next.
  std::int64_t frame_words_ = 0;
  std::int64_t first_word_ = 0;
  std::string unpacked_;
  DecodedFrame decoded_;
};

}  // namespace fovea
