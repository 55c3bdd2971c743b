#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/ucnv.h>

#include "fovea/base/error.h"
#include "fovea/io/unicode/unicode.h"

namespace fovea {
namespace {

void require_icu_success(UErrorCode status) {
  if (U_FAILURE(status)) {
    throw Error("ICU failed with {}", u_errorName(status));
  }
}

}  // namespace

char32_t fold_letter(char32_t letter) {
  return static_cast<char32_t>(u_foldCase(static_cast<UChar32>(letter), U_FOLD_CASE_DEFAULT));
}

std::string compose_accents(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* normalizer = icu::Normalizer2::getNFCInstance(status);
  require_icu_success(status);
  std::string composed;
  icu::StringByteSink<std::string> sink(&composed);
  normalizer->normalizeUTF8(0, text, sink, nullptr, status);
  require_icu_success(status);
  return composed;
}

bool is_known_encoding(const std::string& name) {
  UErrorCode status = U_ZERO_ERROR;
  // ucnv_open() alone would also take options, and the path of a file.
  return ucnv_countAliases(name.c_str(), &status) > 0 &&
         icu::LocalUConverterPointer(ucnv_open(name.c_str(), &status)).isValid();
}

ConvertedText convert_to_utf8(std::string_view bytes, const std::string& encoding,
                              const std::string& /*name*/) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUConverterPointer converter(ucnv_open(encoding.c_str(), &status));
  // ICU would otherwise put a substitute for bytes that the encoding lacks.
  ucnv_setToUCallBack(converter.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr,
                      &status);
  require_icu_success(status);
  const char* next = bytes.data();
  const char* const end = next + bytes.size();
  ConvertedText converted;
  while (true) {
    const UChar32 character = ucnv_getNextUChar(converter.getAlias(), &next, end, &status);
    if (U_FAILURE(status) || U_IS_SURROGATE(character)) {
      converted.is_whole = status == U_INDEX_OUTOFBOUNDS_ERROR;  // The end of the input.
      return converted;
    }
    append_character(converted.text, static_cast<char32_t>(character));
  }
}

}  // namespace fovea
