// Stands in for unicode_tables.cpp.
#include "fovea/base/without_codecs.h"

#include "fovea/base/error.h"
#include "fovea/io/unicode/unicode.h"

namespace fovea {

char32_t fold_letter(char32_t letter) {
  return letter >= U'A' && letter <= U'Z' ? letter - U'A' + U'a' : letter;
}
std::string compose_accents(std::string_view text) { return std::string(text); }

bool is_known_encoding(const std::string& name) {
  throw InputError(
      "--encoding: {} needs a codec, and {}; save the files as UTF-8, and leave the flag out", name,
      kBuiltWithoutCodecs);
}

ConvertedText convert_to_utf8(std::string_view, const std::string& encoding,
                              const std::string& name) {
  throw InputError("{}: {} needs a codec, and {}; save it as UTF-8", name, encoding,
                   kBuiltWithoutCodecs);
}

}  // namespace fovea
