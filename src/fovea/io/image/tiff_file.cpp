#include "fovea/io/image/tiff_file.h"

#include <tiffio.h>

#include <array>
#include <cstdarg>
#include <cstdio>
#include <string_view>

namespace fovea {
namespace {

std::string tiff_message(const char* format, va_list arguments) {
  std::array<char, 512> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  return text.data();
}

int note_tiff_error(TIFF* /*tiff*/, void* complaints, const char* /*module*/, const char* format,
                    va_list arguments) {
  static_cast<TiffComplaints*>(complaints)->last_error = tiff_message(format, arguments);
  return 1;
}

int note_tiff_warning(TIFF* /*tiff*/, void* complaints, const char* /*module*/, const char* format,
                      va_list arguments) {
  const std::string message = tiff_message(format, arguments);
  for (const std::string_view sign :
       {"IO error", "Premature", "premature", "bad Huffman code", "Line length mismatch"}) {
    if (message.find(sign) != std::string::npos) {
      static_cast<TiffComplaints*>(complaints)->data_loss = message;
    }
  }
  return 1;
}

}  // namespace

TiffFile::TiffFile(const Path& path, const char* mode) {
  TIFFOpenOptions* options = TIFFOpenOptionsAlloc();
  TIFFOpenOptionsSetErrorHandlerExtR(options, note_tiff_error, &complaints_);
  TIFFOpenOptionsSetWarningHandlerExtR(options, note_tiff_warning, &complaints_);
  handle_ = TIFFOpenExt(path.c_str(), mode, options);
  TIFFOpenOptionsFree(options);
}

TiffFile::~TiffFile() {
  if (handle_ != nullptr) {
    TIFFClose(handle_);
  }
}

}  // namespace fovea
