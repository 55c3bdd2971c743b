#include "fovea/report/charts/markup.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "fovea/base/json/json.h"
#include "fovea/base/text/text.h"

namespace fovea {
namespace {

constexpr std::string_view kReplacement = "\uFFFD";

std::string valid_utf8(std::string_view text) {
  const bool is_ascii =
      std::ranges::all_of(text, [](unsigned char letter) { return letter < 0x80; });
  // The JSON writer replaces what is broken.
  return is_ascii ? std::string(text)
                  : Json::parse(json_text(std::string(text))).get<std::string>();
}

/// The bytes of each character.
std::vector<std::string_view> characters_of(std::string_view text) {
  std::vector<std::string_view> characters;
  while (!text.empty()) {
    std::size_t length = 1;
    while (length < text.size() && (static_cast<unsigned char>(text[length]) & 0xC0U) == 0x80U) {
      ++length;
    }
    characters.push_back(text.substr(0, length));
    text.remove_prefix(length);
  }
  return characters;
}

double character_width(std::string_view character) {
  if (character.size() > 1) {
    return character.size() > 2 ? 12 : 7.5;
  }
  if (std::string_view(" ,.:;'|!()ijlftr").find(character) != std::string_view::npos) {
    return 3.9;
  }
  const bool is_capital = character >= "A" && character <= "Z";
  return is_capital || character == "m" || character == "w" ? 9.5 : 6.9;
}

}  // namespace

std::string escape_markup(std::string_view text) {
  std::string escaped;
  escaped.reserve(text.size());
  for (const char letter : valid_utf8(text)) {
    if (letter == '&' || letter == '<' || letter == '>' || letter == '"' || letter == '\'') {
      escaped += fmt::format("&#{};", static_cast<int>(letter));
    } else if (static_cast<unsigned char>(letter) < ' ' && letter != '\n' && letter != '\t') {
      escaped += kReplacement;
    } else {
      escaped += letter;
    }
    // XML has no U+FFFE and no U+FFFF either.
    if (escaped.ends_with("\xEF\xBF\xBE") || escaped.ends_with("\xEF\xBF\xBF")) {
      escaped.back() = kReplacement.back();
    }
  }
  return escaped;
}

std::string element(std::string_view tag, std::string_view markup, std::string_view attributes) {
  return markup.empty() ? ""
                        : fmt::format("<{0}{1}{2}>{3}</{0}>\n", tag, attributes.empty() ? "" : " ",
                                      attributes, markup);
}

std::string text_element(std::string_view tag, std::string_view text, std::string_view attributes) {
  return element(tag, escape_markup(text), attributes);
}

std::string svg_text(double x, double y, std::string_view text, std::string_view attributes) {
  return text_element("text", text, fmt::format(R"(x="{:.1f}" y="{:.1f}" {})", x, y, attributes));
}

std::string svg_figure(double width, double height, std::string_view title, std::string_view body) {
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" )"
      R"(viewBox="0 0 {0:.0f} {1:.0f}" font-family="Helvetica, Arial, sans-serif" font-size="12" )"
      R"(fill="#39424e" role="img" aria-label="{2}">)"
      "\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{3}{4}</svg>\n",
      width, height, escape_markup(title),
      svg_text(8, 19, fitted_text(title, (width - 16) / 1.15),
               R"(font-size="13.5" font-weight="bold" fill="#16202c")"),
      body);
}

double text_width(std::string_view text) {
  double width = 0;
  for (const std::string_view character : characters_of(text)) {
    width += character_width(character);
  }
  return width;
}

std::string fitted_text(std::string_view text, double width) {
  if (text_width(text) <= width) {
    return std::string(text);
  }
  const std::vector<std::string_view> characters = characters_of(text);
  std::string start;
  std::string end;
  double used = text_width("…");
  for (std::size_t count = 0; count < characters.size(); ++count) {
    const bool is_start = count % 2 == 0;
    const std::string_view next =
        characters[is_start ? count / 2 : characters.size() - 1 - (count / 2)];
    used += character_width(next);
    if (used > width) {
      break;
    }
    if (is_start) {
      start += next;
    } else {
      end.insert(0, next);
    }
  }
  return start + "…" + end;
}

std::string number_text(double value) {
  const double size = std::abs(value);
  if (!std::isfinite(value)) {
    return std::isnan(value) ? "undefined" : (value > 0 ? "∞" : "-∞");
  }
  if (value == std::floor(value) && size < 1e9) {
    return fmt::format("{:.0f}", value);
  }
  if (size < 1e-3 || size >= 1e7) {
    return fmt::format("{:.3g}", value);
  }
  const int whole_digits = static_cast<int>(std::floor(std::log10(size))) + 1;
  return fmt::format("{:.{}f}", value, std::clamp(4 - whole_digits, 0, 5));
}

bool is_figure(std::string_view text) {
  const std::vector<std::string> words = split(text, ' ');
  return words.size() <= 3 && std::ranges::all_of(words, [](const std::string& word) {
           return parse_real(word) || word == "to" || word == "undefined" || word.ends_with("∞");
         });
}

std::string counted(std::int64_t count, std::string_view thing) {
  return fmt::format("{} {}{}", fmt::group_digits(count), thing, count == 1 ? "" : "s");
}

}  // namespace fovea
