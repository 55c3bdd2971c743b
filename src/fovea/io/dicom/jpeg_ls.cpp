#include <charls/charls.h>

#include "fovea/base/error.h"
#include "fovea/io/dicom/frame_codecs.h"

namespace fovea {

DecodedFrame decode_jpeg_ls_frame(std::string_view bytes, const FrameLayout& layout) {
  try {
    charls::jpegls_decoder decoder;
    decoder.source(bytes.data(), bytes.size()).read_header();
    const charls::frame_info& found = decoder.frame_info();
    require_frame_layout({found.height, found.width, found.component_count}, layout);
    DecodedFrame frame{.bits = found.bits_per_sample,
                       .planar = decoder.interleave_mode() == charls::interleave_mode::none};
    if (frame.bits > 8) {
      frame.values = decoder.decode<std::vector<std::uint16_t>>();
    } else {
      const auto narrow = decoder.decode<std::vector<std::uint8_t>>();
      frame.values.assign(narrow.begin(), narrow.end());
    }
    return frame;
  } catch (const charls::jpegls_error& error) {
    throw InputError("damaged JPEG-LS frame: {}", error.what());
  }
}

}  // namespace fovea
