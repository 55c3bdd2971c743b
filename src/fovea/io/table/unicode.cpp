#include "fovea/io/table/unicode.h"

#include <algorithm>
#include <array>

namespace fovea {
namespace {

struct Accent {
  char32_t mark;
  std::u32string_view plain;
  std::u32string_view accented;
};

constexpr std::array<Accent, 15> kAccents = {{
    {0x300, U"AEIOUaeiouЕИеи", U"ÀÈÌÒÙàèìòùЀЍѐѝ"},
    {0x301, U"AEIOUYaeiouyCcLlNnRrSsZzΑΕΗΙΟΥΩϊαεηιϋουωГКгк",
     U"ÁÉÍÓÚÝáéíóúýĆćĹĺŃńŔŕŚśŹźΆΈΉΊΌΎΏΐάέήίΰόύώЃЌѓќ"},
    {0x302, U"AEIOUaeiouCcGgHhJjSsWwYy", U"ÂÊÎÔÛâêîôûĈĉĜĝĤĥĴĵŜŝŴŵŶŷ"},
    {0x303, U"ANOanoIiUu", U"ÃÑÕãñõĨĩŨũ"},
    {0x304, U"AaEeIiOoUu", U"ĀāĒēĪīŌōŪū"},
    {0x306, U"AaEeGgIiOoUuУИиу", U"ĂăĔĕĞğĬĭŎŏŬŭЎЙйў"},
    {0x307, U"CcEeGgIZz", U"ĊċĖėĠġİŻż"},
    {0x308, U"AEIOUaeiouyYΙΥιυЕІеі", U"ÄËÏÖÜäëïöüÿŸΪΫϊϋЁЇёї"},
    {0x30A, U"AaUu", U"ÅåŮů"},
    {0x30B, U"OoUu", U"ŐőŰű"},
    {0x30C, U"CcDdEeLlNnRrSsTtZz", U"ČčĎďĚěĽľŇňŘřŠšŤťŽž"},
    {0x31B, U"OoUu", U"ƠơƯư"},
    {0x326, U"SsTt", U"ȘșȚț"},
    {0x327, U"CcGgKkLlNnRrSsTt", U"ÇçĢģĶķĻļŅņŖŗŞşŢţ"},
    {0x328, U"AaEeIiUu", U"ĄąĘęĮįŲų"},
}};

std::optional<char32_t> with_accent(char32_t letter, char32_t mark) {
  const auto accent = std::ranges::find(kAccents, mark, &Accent::mark);
  if (accent == kAccents.end()) {
    return std::nullopt;
  }
  const std::size_t found = accent->plain.find(letter);
  return found == std::u32string_view::npos ? std::nullopt : std::optional(accent->accented[found]);
}

char32_t lower_letter(char32_t letter) {
  letter -= letter >= 0xFF01 && letter <= 0xFF5E ? 0xFEE0 : 0;  // Full-width forms of ASCII.
  const auto within = [letter](char32_t first, char32_t last) {
    return letter >= first && letter <= last;
  };
  if (within('A', 'Z') || (within(0xC0, 0xDE) && letter != 0xD7) || within(0x391, 0x3AB) ||
      within(0x410, 0x42F)) {
    return letter + 0x20;
  }
  if (within(0x400, 0x40F)) {
    return letter + 0x50;
  }
  // Latin Extended-A pairs each capital with the letter after it.
  if (within(0x100, 0x12F) || within(0x132, 0x137) || within(0x14A, 0x177)) {
    return letter | 1U;
  }
  return within(0x139, 0x148) || within(0x179, 0x17E) ? letter + (letter & 1U) : letter;
}

bool is_ascii_byte(char byte) { return static_cast<unsigned char>(byte) < 0x80; }

}  // namespace

std::optional<char32_t> next_character(std::string_view text, std::size_t& position) {
  const auto first = static_cast<unsigned char>(text[position++]);
  if (first < 0x80) {
    return first;
  }
  const std::size_t following = first >= 0xF0 ? 3 : first >= 0xE0 ? 2 : 1;
  if (first < 0xC2 || first > 0xF4 || following > text.size() - position) {
    return std::nullopt;
  }
  char32_t character = first & (0x3FU >> following);
  for (const char byte : text.substr(position, following)) {
    const auto bits = static_cast<unsigned char>(byte);
    if ((bits & 0xC0U) != 0x80U) {
      return std::nullopt;
    }
    character = character << 6U | (bits & 0x3FU);
  }
  constexpr std::array<char32_t, 4> least = {0, 0x80, 0x800, 0x10000};
  if (character < least[following] || character > 0x10FFFF || is_surrogate(character)) {
    return std::nullopt;
  }
  position += following;
  return character;
}

void append_character(std::string& text, char32_t character) {
  if (character < 0x80) {
    text += static_cast<char>(character);
    return;
  }
  const unsigned following = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  text += static_cast<char>((0xFF80U >> following) | (character >> (6 * following)));
  for (unsigned left = following; left-- > 0;) {
    text += static_cast<char>(0x80U | ((character >> (6 * left)) & 0x3FU));
  }
}

bool is_utf8(std::string_view text) {
  for (std::size_t position = 0; position < text.size();) {
    if (!next_character(text, position)) {
      return false;
    }
  }
  return true;
}

bool is_surrogate(char32_t unit) { return unit >= 0xD800 && unit < 0xE000; }

std::optional<char32_t> join_surrogates(char32_t high, char32_t low) {
  if (high < 0xD800 || high >= 0xDC00 || low < 0xDC00 || low >= 0xE000) {
    return std::nullopt;
  }
  return 0x10000 + ((high - 0xD800) << 10U) + (low - 0xDC00);
}

std::string compose_accents(std::string_view text) {
  if (std::ranges::all_of(text, is_ascii_byte)) {
    return std::string(text);
  }
  std::string composed;
  char32_t previous = 0;
  std::size_t previous_start = 0;
  for (std::size_t position = 0; position < text.size();) {
    const std::size_t start = position;
    const char32_t character = next_character(text, position).value_or(0);
    if (const auto joined = with_accent(previous, character)) {
      composed.resize(previous_start);
      append_character(composed, *joined);
      previous = *joined;
    } else {
      previous_start = composed.size();
      composed += text.substr(start, position - start);
      previous = character;
    }
  }
  return composed;
}

std::string fold_case(std::string_view text) {
  std::string folded;
  for (std::size_t position = 0; position < text.size();) {
    if (const auto character = next_character(text, position)) {
      append_character(folded, lower_letter(*character));
    } else {
      folded += text[position - 1];
    }
  }
  return folded;
}

}  // namespace fovea
