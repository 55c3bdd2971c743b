#include <ATen/ATen.h>
#include <jpeglib.h>
// Only after jpeglib.h, whose settings decide how the messages are numbered.
#include <jerror.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "fovea/base/error.h"
#include "fovea/io/dicom/frame_codecs.h"
#include "fovea/io/image/image_codecs.h"

namespace fovea {
namespace {

/// Encoders write about ten; each costs a pass over the image, however few bytes it has.
constexpr int kMaxJpegScans = 500;
/// A block of 64 values takes at least one bit.
constexpr double kBestJpegRatio = 64 * 8;

// libjpeg asks only that an error handler never returns, so this throws in place of a long jump.
[[noreturn]] void fail_reading_jpeg(j_common_ptr jpeg) {
  std::array<char, JMSG_LENGTH_MAX> cause{};
  jpeg->err->format_message(jpeg, cause.data());
  throw InputError("damaged JPEG: {}", cause.data());
}

/// libjpeg only warns of lost data, and goes on with grey.
void judge_jpeg_warning(j_common_ptr jpeg, int level) {
  const int code = jpeg->err->msg_code;
  const bool harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR ||
                        code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL;
  // Once an early end was accepted, whatever else is missing follows from it.
  if (level >= 0 || harmless || jpeg->err->num_warnings > 0) {
    return;
  }
  if (code != JWRN_JPEG_EOF && code != JWRN_HIT_MARKER) {
    fail_reading_jpeg(jpeg);
  }
  if (!*static_cast<const bool*>(jpeg->client_data)) {
    throw InputError("truncated JPEG: the data end before the image does");
  }
  ++jpeg->err->num_warnings;
}

void limit_jpeg_scans(j_common_ptr jpeg) {
  if (reinterpret_cast<j_decompress_ptr>(jpeg)->input_scan_number > kMaxJpegScans) {
    throw InputError("the JPEG has more scans than the limit of {}", kMaxJpegScans);
  }
}

class JpegDecoder {
 public:
  JpegDecoder() {
    jpeg_.err = jpeg_std_error(&errors_);
    errors_.error_exit = fail_reading_jpeg;
    errors_.emit_message = judge_jpeg_warning;
    jpeg_create_decompress(&jpeg_);
    jpeg_.client_data = &accept_truncated_;
    progress_.progress_monitor = limit_jpeg_scans;
    jpeg_.progress = &progress_;
  }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;
  ~JpegDecoder() { jpeg_destroy_decompress(&jpeg_); }

  j_decompress_ptr get() { return &jpeg_; }
  void accept_truncated(bool accept) { accept_truncated_ = accept; }

  void require_plausible(std::size_t stored_bytes) const {
    // Arithmetic coding has no useful bound, and a small image costs nothing to try.
    const double pixels = static_cast<double>(jpeg_.image_width) * jpeg_.image_height;
    if (jpeg_.arith_code == FALSE && pixels > 1 << 24) {
      require_plausible_size(pixels, static_cast<double>(stored_bytes), kBestJpegRatio);
    }
  }

  /// `values` has one byte for each sample of up to 8 bits, and two for a deeper one.
  void read_row(void* values) {
    if (jpeg_.data_precision <= 8) {
      auto* row = static_cast<JSAMPROW>(values);
      jpeg_read_scanlines(&jpeg_, &row, 1);
      return;
    }
#if LIBJPEG_TURBO_VERSION_NUMBER >= 3000000
    if (jpeg_.data_precision <= 12) {
      auto* row = static_cast<J12SAMPROW>(values);
      jpeg12_read_scanlines(&jpeg_, &row, 1);
    } else {
      auto* row = static_cast<J16SAMPROW>(values);
      jpeg16_read_scanlines(&jpeg_, &row, 1);
    }
#else
    throw InputError("a JPEG of more than 8 bits needs a build with libjpeg-turbo 3");
#endif
  }

 private:
  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  bool accept_truncated_ = false;
};

StoredShape read_jpeg_header(j_decompress_ptr jpeg, std::FILE* stream) {
  constexpr std::string_view exif_mark("Exif\0\0", 6);
  jpeg_stdio_src(jpeg, stream);
  jpeg_save_markers(jpeg, JPEG_APP0 + 1, 0xFFFF);
  jpeg_read_header(jpeg, TRUE);
  const bool inks = jpeg->out_color_space == JCS_CMYK;
  StoredShape shape{1, jpeg->image_height, jpeg->image_width, inks ? 3 : jpeg->num_components};
  for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view bytes(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (bytes.starts_with(exif_mark)) {
      shape.orientation = exif_orientation(bytes.substr(exif_mark.size()));
      break;
    }
  }
  return shape;
}

/// In place. JPEG files store the inks inverted, as Photoshop does.
template <typename Value>
void jpeg_inks_to_rgb(Value* values, std::int64_t count, std::uint32_t white) {
  for (std::int64_t pixel = 0; pixel < count; ++pixel) {
    const std::uint32_t black = white - values[4 * pixel + 3];
    for (int channel = 0; channel < 3; ++channel) {
      values[3 * pixel + channel] =
          static_cast<Value>(light_under_inks(white - values[4 * pixel + channel], black, white));
    }
  }
}

template <typename Value>
void read_jpeg_rows(JpegDecoder& decoder, PixelCanvas& canvas, std::uint32_t white) {
  j_decompress_ptr jpeg = decoder.get();
  std::vector<Value> values(std::size_t{jpeg->output_width} * jpeg->output_components);
  for (std::int64_t row = 0; row < jpeg->output_height; ++row) {
    decoder.read_row(values.data());
    if (jpeg->out_color_space == JCS_CMYK) {
      jpeg_inks_to_rgb(values.data(), jpeg->output_width, white);
    }
    if (white < 255) {
      for (Value& value : values) {
        value = static_cast<Value>((value * 255U + white / 2) / white);
      }
    }
    canvas.put_row(0, row, values.data());
  }
}

}  // namespace

StoredShape read_jpeg_shape(const Path& path) {
  return read_jpeg_header(JpegDecoder().get(), open_stream(path).get());
}

Image read_jpeg(const Path& path, const ImageReadOptions& options) {
  const FileStream stream = open_stream(path);
  JpegDecoder decoder;
  j_decompress_ptr jpeg = decoder.get();
  const StoredShape shape = read_jpeg_header(jpeg, stream.get());
  require_within_limits(shape, 1);
  decoder.require_plausible(std::filesystem::file_size(path));
  decoder.accept_truncated(options.accept_truncated);
  const std::uint32_t white = (1U << static_cast<unsigned>(jpeg->data_precision)) - 1;
  PixelCanvas canvas(shape, white > 255 ? at::kUInt16 : at::kByte);
  jpeg_start_decompress(jpeg);
  if (white > 255) {
    read_jpeg_rows<std::uint16_t>(decoder, canvas, white);
  } else {
    read_jpeg_rows<std::uint8_t>(decoder, canvas, white);
  }
  Image image = canvas.image();
  image.full_scale = std::max(white, 255U);
  return image;
}

DecodedFrame decode_jpeg_frame(std::string_view bytes, const FrameLayout& layout, bool ycbcr) {
  JpegDecoder decoder;
  j_decompress_ptr jpeg = decoder.get();
  jpeg_mem_src(jpeg, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  jpeg_read_header(jpeg, TRUE);
  require_frame_layout({jpeg->image_height, jpeg->image_width, jpeg->num_components}, layout);
  decoder.require_plausible(bytes.size());
  // In a lossless scan the first spectral index names the predictor, from 1.
  const bool lossless = jpeg->progressive_mode == FALSE && jpeg->Ss != 0 && jpeg->Se == 0;
  DecodedFrame frame{.bits = jpeg->data_precision, .made_rgb = layout.samples == 3 && !lossless};
  if (lossless) {
    jpeg->jpeg_color_space = jpeg->out_color_space = JCS_UNKNOWN;
  } else if (frame.made_rgb && !ycbcr && jpeg->saw_JFIF_marker == FALSE &&
             jpeg->saw_Adobe_marker == FALSE && jpeg->max_h_samp_factor == 1) {
    jpeg->jpeg_color_space = JCS_RGB;
  }
  jpeg_start_decompress(jpeg);
  const std::int64_t row_values = layout.width * layout.samples;
  frame.values.resize(layout.height * row_values);
  std::vector<std::uint8_t> narrow(row_values);
  for (std::int64_t row = 0; row < layout.height; ++row) {
    std::uint16_t* values = frame.values.data() + row * row_values;
    if (jpeg->data_precision > 8) {
      decoder.read_row(values);
    } else {
      decoder.read_row(narrow.data());
      std::ranges::copy(narrow, values);
    }
  }
  return frame;
}

}  // namespace fovea
