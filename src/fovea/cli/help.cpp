#include "fovea/cli/help.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "fovea/base/text.h"

namespace fovea {
namespace {

constexpr std::size_t kHelpColumn = 28;
constexpr std::size_t kHelpWidth = 100;
// A greater bound only guards against overflow, and is not worth showing.
constexpr double kLargestShownBound = 1e5;

std::string option_row(const Option& option) {
  if (option.is_switch()) {
    const bool is_on = option.default_text == "true";
    return help_row((is_on ? "--[no-]" : "--") + option.name,
                    option.help + (is_on ? " (default: on)" : ""));
  }
  std::vector<std::string> notes;
  if (!option.allowed.empty()) {
    notes.push_back(join(option.allowed, ", "));
  } else if (option.bounds && option.bounds->second < kLargestShownBound) {
    notes.push_back(fmt::format("{} to {}", option.bounds->first, option.bounds->second));
  }
  if (option.is_list()) {
    notes.emplace_back(option.splits_at_commas || !option.is_text() ? "comma-separated"
                                                                    : "may be repeated");
  }
  if (!option.default_text.empty()) {
    notes.push_back("default: " + option.default_text);
  }
  const std::string value =
      option.allowed.empty() || option.value_name != "TEXT" ? option.value_name : "NAME";
  return help_row("--" + option.name + " " + value,
                  option.help + (notes.empty() ? "" : " (" + join(notes, "; ") + ")"));
}

}  // namespace

std::string help_row(const std::string& term, const std::string& text) {
  std::string rows;
  std::string line = "  " + term;
  for (const std::string& word : split(text, ' ')) {
    const bool crowds_column =
        rows.empty() && line.size() == term.size() + 2 && line.size() >= kHelpColumn;
    if (crowds_column || (line.size() > kHelpColumn && line.size() + word.size() >= kHelpWidth)) {
      rows += std::exchange(line, "") + '\n';
    }
    line.resize(std::max(line.size(), kHelpColumn), ' ');
    line += ' ' + word;
  }
  return rows + line + '\n';
}

std::string options_help(const OptionSet& options) {
  std::vector<std::string> headings;
  for (const Option& option : options.all()) {
    if (std::ranges::find(headings, option.heading) == headings.end()) {
      headings.push_back(option.heading);
    }
  }
  std::string text;
  for (const std::string& heading : headings) {
    text += fmt::format("\n{}:\n", heading.empty() ? "Options" : heading);
    for (const Option& option : options.all()) {
      text += option.heading == heading ? option_row(option) : "";
    }
  }
  return text;
}

}  // namespace fovea
