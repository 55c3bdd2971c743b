#include <openjpeg.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/io/dicom/frame_codecs.h"
#include "fovea/io/image/image_codecs.h"

namespace fovea {
namespace {

/// The mark of a code stream, and of the size segment that always follows it.
constexpr std::string_view kCodeStreamStart = "\xff\x4f\xff\x51";

struct CodeStreamCursor {
  std::string_view bytes;
  std::size_t offset = 0;
};

OPJ_SIZE_T read_code_stream(void* target, OPJ_SIZE_T wanted, void* data) {
  auto& cursor = *static_cast<CodeStreamCursor*>(data);
  const std::size_t count = std::min(wanted, cursor.bytes.size() - cursor.offset);
  std::memcpy(target, cursor.bytes.data() + cursor.offset, count);
  cursor.offset += count;
  return count == 0 ? static_cast<OPJ_SIZE_T>(-1) : count;
}

OPJ_BOOL seek_code_stream(OPJ_OFF_T offset, void* data) {
  auto& cursor = *static_cast<CodeStreamCursor*>(data);
  if (offset < 0 || offset > std::ssize(cursor.bytes)) {
    return OPJ_FALSE;
  }
  cursor.offset = static_cast<std::size_t>(offset);
  return OPJ_TRUE;
}

OPJ_OFF_T skip_code_stream(OPJ_OFF_T count, void* data) {
  const auto offset = static_cast<OPJ_OFF_T>(static_cast<CodeStreamCursor*>(data)->offset);
  return seek_code_stream(offset + count, data) == OPJ_TRUE ? count : -1;
}

void note_code_stream_error(const char* cause, void* data) {
  auto& first = *static_cast<std::string*>(data);
  if (first.empty()) {
    first = trim(cause);
  }
}

/// Read here, as OpenJPEG allocates for every tile while it reads the header.
FrameLayout code_stream_layout(std::string_view bytes) {
  const auto field = [&](std::size_t offset, int count) -> std::int64_t {
    return number_at(bytes, offset, count, true);
  };
  return {field(12, 4) - field(20, 4), field(8, 4) - field(16, 4), field(40, 2)};
}

DecodedFrame interleave_components(const opj_image_t& image, const FrameLayout& layout) {
  const std::int64_t pixels = layout.height * layout.width;
  DecodedFrame frame{.values = std::vector<std::uint16_t>(pixels * layout.samples),
                     .bits = static_cast<int>(image.comps[0].prec)};
  for (std::int64_t sample = 0; sample < layout.samples; ++sample) {
    const opj_image_comp_t& component = image.comps[sample];
    if (component.data == nullptr || component.w != layout.width || component.h != layout.height ||
        component.prec > 16) {
      throw InputError(
          "a JPEG 2000 frame with subsampled colours or over 16 bits is not supported");
    }
    for (std::int64_t pixel = 0; pixel < pixels; ++pixel) {
      frame.values[pixel * layout.samples + sample] =
          static_cast<std::uint16_t>(component.data[pixel]);
    }
  }
  return frame;
}

}  // namespace

DecodedFrame decode_jpeg_2000_frame(std::string_view bytes, const FrameLayout& layout) {
  // Some scanners wrap the stream in a JP2 file, whose boxes DICOM's header overrules.
  const std::size_t start = bytes.find(kCodeStreamStart);
  if (start == std::string_view::npos) {
    throw InputError("damaged JPEG 2000 frame: it holds no code stream");
  }
  CodeStreamCursor cursor{bytes.substr(start)};
  require_frame_layout(code_stream_layout(cursor.bytes), layout);

  const std::unique_ptr<opj_stream_t, decltype(&opj_stream_destroy)> stream(
      opj_stream_create(1 << 16, OPJ_TRUE), &opj_stream_destroy);
  opj_stream_set_user_data(stream.get(), &cursor, nullptr);
  opj_stream_set_user_data_length(stream.get(), cursor.bytes.size());
  opj_stream_set_read_function(stream.get(), read_code_stream);
  opj_stream_set_seek_function(stream.get(), seek_code_stream);
  opj_stream_set_skip_function(stream.get(), skip_code_stream);

  std::string cause;
  const std::unique_ptr<opj_codec_t, decltype(&opj_destroy_codec)> codec(
      opj_create_decompress(OPJ_CODEC_J2K), &opj_destroy_codec);
  opj_set_error_handler(codec.get(), note_code_stream_error, &cause);
  opj_dparameters_t parameters;
  opj_set_default_decoder_parameters(&parameters);
  opj_image_t* decoded = nullptr;
  const bool done = opj_setup_decoder(codec.get(), &parameters) == OPJ_TRUE &&
                    opj_read_header(stream.get(), codec.get(), &decoded) == OPJ_TRUE &&
                    opj_decode(codec.get(), stream.get(), decoded) == OPJ_TRUE;
  const std::unique_ptr<opj_image_t, decltype(&opj_image_destroy)> image(decoded,
                                                                         &opj_image_destroy);
  if (!done) {
    throw InputError("damaged JPEG 2000 frame: {}", cause.empty() ? "it does not decode" : cause);
  }
  return interleave_components(*image, layout);
}

}  // namespace fovea
