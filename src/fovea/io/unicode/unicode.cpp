// These headers of ICU are macros only, so a build without its library has them too.
#include "fovea/io/unicode/unicode.h"

#include <unicode/utf16.h>
#include <unicode/utf8.h>

#include <array>
#include <cstdint>

namespace fovea {

std::optional<char32_t> next_character(std::string_view text, std::size_t& position) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  UChar32 character = 0;
  // NOLINTNEXTLINE(bugprone-inc-dec-in-conditions): within ICU's macro.
  U8_NEXT(bytes, position, text.size(), character);
  return character < 0 ? std::nullopt : std::optional(static_cast<char32_t>(character));
}

void append_character(std::string& text, char32_t character) {
  std::array<std::uint8_t, U8_MAX_LENGTH> bytes{};
  std::size_t size = 0;
  U8_APPEND_UNSAFE(bytes, size, character);
  text.append(reinterpret_cast<const char*>(bytes.data()), size);
}

bool is_surrogate(char32_t unit) { return U_IS_SURROGATE(unit); }

std::optional<char32_t> join_surrogates(char32_t high, char32_t low) {
  if (!U16_IS_LEAD(high) || !U16_IS_TRAIL(low)) {
    return std::nullopt;
  }
  return U16_GET_SUPPLEMENTARY(high, low);
}

std::string fold_case(std::string_view text) {
  std::string folded;
  for (std::size_t position = 0; position < text.size();) {
    const std::size_t start = position;
    if (const auto character = next_character(text, position)) {
      const bool is_full_width = *character >= U'！' && *character <= U'～';
      append_character(folded, fold_letter(is_full_width ? *character - U'！' + U'!' : *character));
    } else {
      folded += text.substr(start, position - start);
    }
  }
  return folded;
}

}  // namespace fovea
