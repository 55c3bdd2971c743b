#include "fovea/io/table/transliteration.h"

#include <unicode/translit.h>

#include "fovea/base/error.h"

namespace fovea {

std::string transliterated(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalPointer<icu::Transliterator> rules(
      icu::Transliterator::createInstance("Any-Latin; Latin-ASCII", UTRANS_FORWARD, status));
  if (U_FAILURE(status)) {
    throw Error("ICU cannot transliterate: {}", u_errorName(status));
  }
  icu::UnicodeString letters = icu::UnicodeString::fromUTF8(text);
  rules->transliterate(letters);
  std::string plain;
  return letters.toUTF8String(plain);
}

}  // namespace fovea
