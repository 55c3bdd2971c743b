#include "fovea/io/tiff/tiff_file.h"

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <string_view>
#include <type_traits>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"

namespace fovea {
namespace {

std::string tiff_message(const char* format, va_list arguments) {
  std::array<char, 512> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  return text.data();
}

bool tiff_message_has(std::string_view message, std::initializer_list<std::string_view> signs) {
  const std::string lower = lowercase(message);
  return std::ranges::any_of(
      signs, [&](std::string_view sign) { return lower.find(sign) != std::string::npos; });
}

int note_tiff_error(TIFF* /*tiff*/, void* complaints, const char* /*module*/, const char* format,
                    va_list arguments) {
  static_cast<TiffComplaints*>(complaints)->last_error = tiff_message(format, arguments);
  return 1;
}

int note_tiff_warning(TIFF* /*tiff*/, void* complaints, const char* /*module*/, const char* format,
                      va_list arguments) {
  const std::string message = tiff_message(format, arguments);
  // libtiff fills up a short list of strips or tiles with empty ones, which would pass for sparse.
  if (tiff_message_has(message,
                       {"io error", "premature", "bad huffman code", "line length mismatch",
                        "count for \"strip", "count for \"tile"})) {
    static_cast<TiffComplaints*>(complaints)->data_loss = message;
  }
  return 1;
}

// Whether a list goes with its length, and of which width, depends on the release of libtiff.
template <typename Value>
std::span<const Value> tiff_list(TIFF* tiff, std::uint32_t tag, TIFFDataType type) {
  const TIFFField* field = TIFFFindField(tiff, tag, type);
  if (field == nullptr) {
    return {};
  }
  const Value* values = nullptr;
  std::uint32_t count = 0;
  if (TIFFFieldPassCount(field) == 0) {
    if constexpr (std::is_same_v<Value, char>) {
      TIFFGetField(tiff, tag, &values);
      count = values == nullptr ? 0 : std::strlen(values);
    }
  } else if (TIFFFieldSetGetCountSize(field) == 2) {
    std::uint16_t short_count = 0;
    TIFFGetField(tiff, tag, &short_count, &values);
    count = short_count;
  } else {
    TIFFGetField(tiff, tag, &count, &values);
  }
  return {values, values == nullptr ? 0 : count};
}

void set_tiff_list(TIFF* tiff, std::uint32_t tag, TIFFDataType type, std::size_t count,
                   const void* values) {
  if (TIFFFindField(tiff, tag, type) == nullptr) {
    static std::array<char, 8> name{"GeoTIFF"};
    const TIFFFieldInfo unknown{tag, TIFF_VARIABLE2, TIFF_VARIABLE2, type, FIELD_CUSTOM, 1,
                                1,   name.data()};
    TIFFMergeFieldInfo(tiff, &unknown, 1);
  }
  const TIFFField* field = TIFFFindField(tiff, tag, type);
  if (field == nullptr ||
      (TIFFFieldPassCount(field) == 0
           ? TIFFSetField(tiff, tag, values)
           : TIFFSetField(tiff, tag, static_cast<std::uint32_t>(count), values)) != 1) {
    throw Error("cannot set TIFF field {}", tag);
  }
}

}  // namespace

// Mode "m" keeps libtiff from mapping the file.
TiffFile::TiffFile(const Path& path) : TiffFile(path, "rm") {
  require(handle_ != nullptr);
  bytes_ = TIFFGetSizeProc(handle_)(TIFFClientdata(handle_));
}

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

void TiffFile::require(bool succeeded) const {
  if (succeeded && complaints_.data_loss.empty()) {
    return;
  }
  const std::string& cause = succeeded ? complaints_.data_loss : complaints_.last_error;
  // An "unsupported marker" is what libjpeg makes of damage.
  if (tiff_message_has(cause, {"support", "not implemented", "not handle"}) &&
      !tiff_message_has(cause, {"marker", "zero number"})) {
    throw InputError("unsupported TIFF: {}; save it again, plain or with deflate", cause);
  }
  throw InputError("truncated or damaged TIFF: {}", cause.empty() ? "it does not decode" : cause);
}

void TiffFile::turn_to(std::uint64_t directory) const {
  if (TIFFCurrentDirOffset(handle_) != directory) {
    require(TIFFSetSubDirectory(handle_, directory) == 1);
  }
}

std::string TiffFile::description() const {
  const char* value = field<const char*>(TIFFTAG_IMAGEDESCRIPTION, nullptr);
  return value == nullptr ? "" : value;
}

std::vector<double> TiffFile::doubles(std::uint32_t tag) const {
  const std::span values = tiff_list<double>(handle_, tag, TIFF_DOUBLE);
  return {values.begin(), values.end()};
}

std::vector<std::uint16_t> TiffFile::shorts(std::uint32_t tag) const {
  const std::span values = tiff_list<std::uint16_t>(handle_, tag, TIFF_SHORT);
  return {values.begin(), values.end()};
}

std::string TiffFile::text(std::uint32_t tag) const {
  const std::span values = tiff_list<char>(handle_, tag, TIFF_ASCII);
  return {values.begin(), std::ranges::find(values, '\0')};
}

void TiffFile::set_doubles(std::uint32_t tag, std::span<const double> values) const {
  set_tiff_list(handle_, tag, TIFF_DOUBLE, values.size(), values.data());
}

void TiffFile::set_shorts(std::uint32_t tag, std::span<const std::uint16_t> values) const {
  set_tiff_list(handle_, tag, TIFF_SHORT, values.size(), values.data());
}

void TiffFile::set_text(std::uint32_t tag, const std::string& value) const {
  set_tiff_list(handle_, tag, TIFF_ASCII, value.size() + 1, value.c_str());
}

}  // namespace fovea
