#include "fovea/base/text/escapes.h"

#include <fmt/format.h>
#include <unicode/utf8.h>

#include <charconv>
#include <cstdint>

namespace fovea {
namespace {

/// Negative for bytes that are no character. `position` moves past either.
UChar32 take_code_point(std::string_view text, std::size_t& position) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  UChar32 character = 0;
  // NOLINTNEXTLINE(bugprone-inc-dec-in-conditions): within ICU's macro.
  U8_NEXT(bytes, position, text.size(), character);
  return character;
}

bool is_control_code(UChar32 character) {
  return (character < ' ' && character != '\t' && character != '\n') ||
         (character >= 0x7F && character <= 0x9F);
}

std::string with_byte_escapes(std::string_view bytes, bool escapes_controls) {
  std::string text;
  text.reserve(bytes.size());
  for (std::size_t position = 0; position < bytes.size();) {
    const std::size_t start = position;
    const UChar32 character = take_code_point(bytes, position);
    const std::string_view own = bytes.substr(start, position - start);
    if (character >= 0 && !(escapes_controls && is_control_code(character))) {
      text += own;
      continue;
    }
    for (const char byte : own) {
      text += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    }
  }
  return text;
}

}  // namespace

std::size_t utf8_length(std::string_view text) {
  std::size_t valid = 0;
  for (std::size_t position = 0; position < text.size() && take_code_point(text, position) >= 0;) {
    valid = position;
  }
  return valid;
}

std::string escaped_utf8(std::string_view bytes) { return with_byte_escapes(bytes, false); }

std::string escaped_text(std::string_view bytes) { return with_byte_escapes(bytes, true); }

std::string unescaped_bytes(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    unsigned code = 0;
    const bool is_escape = text.size() >= 4 && text.starts_with("\\x") &&
                           std::from_chars(&text[2], &text[3] + 1, code, 16).ptr == &text[3] + 1 &&
                           code != 0;
    bytes += is_escape ? static_cast<char>(code) : text.front();
    text.remove_prefix(is_escape ? 4 : 1);
  }
  return bytes;
}

}  // namespace fovea
