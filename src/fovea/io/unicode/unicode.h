#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "fovea/base/text/escapes.h"

namespace fovea {

/// The character at `position` of UTF-8 text, which then moves past it.
/// Empty for bytes that are no valid character; `position` then moves past those.
std::optional<char32_t> next_character(std::string_view text, std::size_t& position);
void append_character(std::string& text, char32_t character);

/// Whether this is one half of a character in UTF-16.
bool is_surrogate(char32_t unit);
/// Empty unless the two are a pair.
std::optional<char32_t> join_surrogates(char32_t high, char32_t low);

/// Lower case, with the full-width forms of ASCII made plain. For comparing, not for showing.
std::string fold_case(std::string_view text);

// The rest needs ICU's tables. A build without the codecs knows only ASCII's letters and UTF-8.

char32_t fold_letter(char32_t letter);

/// Normalization form C: joins letters with their accents, which macOS stores apart.
std::string compose_accents(std::string_view text);

/// Whether convert_to_utf8() takes this name.
bool is_known_encoding(const std::string& name);

struct ConvertedText {
  std::string text;
  /// False if `text` stops at bytes that the encoding does not have.
  bool is_whole = false;
};

/// `name` stands for the file in errors.
ConvertedText convert_to_utf8(std::string_view bytes, const std::string& encoding,
                              const std::string& name);

}  // namespace fovea
