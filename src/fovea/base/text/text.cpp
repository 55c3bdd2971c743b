#include "fovea/base/text/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <memory>

#include "fovea/base/text/escapes.h"

namespace fovea {
namespace {

template <typename Number>
std::optional<Number> parse_whole_text(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) {
    text.remove_prefix(1);
  }
  Number value{};
  const char* end = std::to_address(text.end());
  const auto result = std::from_chars(std::to_address(text.begin()), end, value);
  return result.ec == std::errc() && result.ptr == end ? std::optional(value) : std::nullopt;
}

// Insertions, deletions, replacements and swaps of neighbours.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector cost(from.size() + 1, std::vector<std::size_t>(to.size() + 1));
  for (std::size_t i = 0; i <= from.size(); ++i) {
    for (std::size_t j = 0; j <= to.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                             cost[i - 1][j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost.back().back();
}

}  // namespace

std::string trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n\f\v";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) {
    return "";
  }
  return std::string(text.substr(first, text.find_last_not_of(blanks) - first + 1));
}

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') {
      letter = static_cast<char>(letter - 'A' + 'a');
    }
  }
  return lower;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    parts.emplace_back(text.substr(0, end));
  }
  return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    text += index > 0 ? separator : "";
    text += parts[index];
  }
  return text;
}

std::string join_first(const std::vector<std::string>& parts, std::size_t shown) {
  if (parts.size() <= shown) {
    return join(parts, ", ");
  }
  const std::vector first(parts.begin(), parts.begin() + static_cast<std::ptrdiff_t>(shown));
  return fmt::format("{} and {} more", join(first, ", "), parts.size() - shown);
}

std::optional<double> parse_real(std::string_view text) { return parse_whole_text<double>(text); }

std::optional<std::int64_t> parse_integer(std::string_view text) {
  return parse_whole_text<std::int64_t>(text);
}

std::string suggestion(std::string_view word, const std::vector<std::string>& candidates,
                       std::string_view prefix) {
  constexpr std::size_t longest = 100;
  const std::string wanted = lowercase(word.substr(0, longest));
  const std::string* nearest = nullptr;
  std::size_t least = std::max<std::size_t>(2, wanted.size() / 3) + 1;
  for (const std::string& candidate : candidates) {
    const std::string lower = lowercase(candidate.substr(0, longest));
    std::size_t distance = edit_distance(wanted, lower);
    if (wanted.size() >= 3 && lower.find(wanted) != std::string::npos) {
      distance = std::min<std::size_t>(distance, 2);
    }
    if (distance < least && distance < std::max(wanted.size(), lower.size())) {
      least = distance;
      nearest = &candidate;
    }
  }
  return nearest != nullptr ? fmt::format("; did you mean '{}{}'?", prefix, *nearest) : "";
}

bool matches_pattern(std::string_view text, std::string_view pattern) {
  const std::vector<std::string> pieces = split(pattern, '*');
  if (pieces.size() == 1) {
    return text == pattern;
  }
  if (!text.starts_with(pieces.front())) {
    return false;
  }
  text.remove_prefix(pieces.front().size());
  for (std::size_t index = 1; index + 1 < pieces.size(); ++index) {
    const std::size_t found = text.find(pieces[index]);
    if (found == std::string_view::npos) {
      return false;
    }
    text.remove_prefix(found + pieces[index].size());
  }
  return text.ends_with(pieces.back());
}

std::string format_duration(double seconds) {
  if (seconds < 10) {
    return fmt::format("{:.1f} s", seconds);
  }
  const std::int64_t whole = std::llround(seconds);
  if (whole < 60) {
    return fmt::format("{} s", whole);
  }
  return whole < 3600 ? fmt::format("{} min {:02} s", whole / 60, whole % 60)
                      : fmt::format("{} h {:02} min", whole / 3600, whole % 3600 / 60);
}

std::string shell_quoted(std::string_view word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+=.,/:@%").find(static_cast<char>(letter)) != std::string::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) {
    return std::string(word);
  }
  if (escaped_text(word) != word) {
    const std::string doubled = join(split(word, '\\'), "\\\\");
    return "$'" + escaped_text(join(split(doubled, '\''), "\\'")) + "'";
  }
  return "'" + join(split(word, '\''), "'\\''") + "'";
}

std::string closing_digits(const std::string& text) {
  return text.substr(text.find_last_not_of("0123456789") + 1);
}

}  // namespace fovea
