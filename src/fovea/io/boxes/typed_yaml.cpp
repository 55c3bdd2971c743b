#include "fovea/io/boxes/typed_yaml.h"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>

#include "fovea/base/text/text.h"
#include "fovea/io/table/text_file.h"
#include "fovea/io/unicode/unicode.h"

namespace fovea {
namespace {

bool is_wide_space(char32_t character) {
  return std::u32string_view(U"\u00A0\u2009\u202F\u3000").find(character) !=
         std::u32string_view::npos;
}

bool has_yaml_content(const std::string& line) {
  const std::string text = trim_blanks(line);
  return !text.empty() && !text.starts_with('#');
}

/// A no-break space within a name or a path stays. One beside YAML's own marks cannot be meant.
std::string with_plain_spaces(std::string_view line) {
  std::string plain;
  for (std::size_t position = 0; position < line.size();) {
    const std::size_t start = position;
    const bool is_space = is_wide_space(next_character(line, position).value_or(0));
    const bool follows_mark =
        plain.empty() ||
        std::string_view(" \t:-,[]{}'\"").find(plain.back()) != std::string_view::npos;
    const bool precedes_mark =
        position == line.size() || line[position] == ':' || line[position] == '#';
    plain +=
        is_space && (follows_mark || precedes_mark) ? " " : line.substr(start, position - start);
  }
  return plain;
}

std::string typing_fault(const std::string& line) {
  const auto holds = [&](std::string_view part) { return line.find(part) != std::string::npos; };
  if (!has_yaml_content(line)) {
    return "";
  }
  if (line.find('\t') < line.find_first_not_of(" \t")) {
    return "is indented with a tab; use spaces throughout";
  }
  if (line.find('"') < line.find('\\') && holds("\\")) {
    return "has a backslash within double quotes; use single quotes, or forward slashes";
  }
  if (holds("\uFF1A")) {
    return "has a full-width colon; type a plain one";
  }
  const std::size_t colon = line.find(':');
  if (colon != std::string::npos && colon + 1 < line.size() && line[colon + 1] != ' ' &&
      line[colon + 1] != '\t') {
    return "has no space after its colon";
  }
  return "";
}

}  // namespace

std::string plain_yaml(std::vector<std::string> lines) {
  for (std::string& line : lines) {
    line = trim(line).starts_with("```") ? "" : with_plain_spaces(line);
  }
  // Beside lines that are indented with spaces, the width of a tab would be a guess.
  const bool uses_spaces = std::ranges::any_of(lines, [](const std::string& line) {
    return line.starts_with(' ') && has_yaml_content(line);
  });
  for (std::string& line : lines) {
    if (!uses_spaces || !has_yaml_content(line)) {
      std::fill_n(line.begin(), std::min(line.find_first_not_of('\t'), line.size()), ' ');
    }
  }
  return join(lines, "\n") + "\n";
}

std::string yaml_fault_cause(const std::vector<std::string>& lines, std::size_t line) {
  constexpr std::size_t kLongestShown = 100;
  if (lines.empty()) {
    return "";
  }
  line = std::min(line, lines.size() - 1);
  // The parser often notices a fault only in the next line.
  for (const std::size_t at : {line, line == 0 ? line : line - 1}) {
    if (const std::string fault = typing_fault(with_plain_spaces(lines[at])); !fault.empty()) {
      return fmt::format("; line {} {}", at + 1, fault);
    }
  }
  const std::string_view start = std::string_view(lines[line]).substr(0, kLongestShown);
  return fmt::format("; the line is '{}'", start.substr(0, utf8_length(start)));
}

}  // namespace fovea
