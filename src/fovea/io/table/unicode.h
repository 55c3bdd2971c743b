#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace fovea {

/// The character at `position` of UTF-8 text, which then moves past it.
/// Empty for a byte that starts no valid character; `position` then moves by one.
std::optional<char32_t> next_character(std::string_view text, std::size_t& position);
void append_character(std::string& text, char32_t character);
bool is_utf8(std::string_view text);

/// Whether this is one half of a character in UTF-16.
bool is_surrogate(char32_t unit);
/// Empty unless the two are a pair.
std::optional<char32_t> join_surrogates(char32_t high, char32_t low);

/// Joins Latin, Greek and Cyrillic letters with their accents, which macOS stores apart.
std::string compose_accents(std::string_view text);
/// Lower case for those alphabets.
std::string fold_case(std::string_view text);

}  // namespace fovea
