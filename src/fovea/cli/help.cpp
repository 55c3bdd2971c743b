#include "fovea/cli/help.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "fovea/base/text/text.h"

namespace fovea {
namespace {

constexpr std::size_t kHelpColumn = 28;
constexpr std::size_t kHelpWidth = 100;
// A greater bound only guards against overflow, and is not worth showing.
constexpr double kLargestShownBound = 1e5;
constexpr std::size_t kMostOptionsShownWhole = 24;

OptionHelp describe_option(const Option& option) {
  OptionHelp described{.name = option.name,
                       .help = option.help,
                       .heading = option.heading,
                       .type = option.type_name(),
                       .is_list = option.is_list(),
                       .is_common = option.is_common};
  if (option.is_switch()) {
    described.is_negatable = option.default_text != "false";
    if (described.is_negatable) {
      described.default_text = option.default_text == "true" ? "on" : option.default_text;
    }
    return described;
  }
  described.value_name =
      option.allowed.empty() || option.value_name != "TEXT" ? option.value_name : "NAME";
  described.choices = option.allowed;
  described.default_text = option.default_text;
  described.takes_path = option.is_path();
  described.takes_free_text = option.is_text() && option.allowed.empty();
  if (!option.allowed.empty()) {
    described.rules.push_back(join(option.allowed, ", "));
  } else if (option.bounds && option.bounds->second < kLargestShownBound) {
    described.rules.push_back(fmt::format("{} to {}", option.bounds->first, option.bounds->second));
  }
  if (option.is_list()) {
    described.rules.emplace_back(option.splits_at_commas || !option.is_text() ? "comma-separated"
                                                                              : "may be repeated");
  }
  return described;
}

std::string option_row(const OptionHelp& option) {
  std::vector<std::string> notes = option.rules;
  if (!option.default_text.empty()) {
    notes.push_back("default: " + option.default_text);
  }
  return help_row(option.usage(),
                  option.help + (notes.empty() ? "" : " (" + join(notes, "; ") + ")"));
}

}  // namespace

std::string OptionHelp::usage() const {
  return (is_negatable ? "--[no-]" : "--") + name + (value_name.empty() ? "" : " " + value_name);
}

std::vector<OptionHelp> describe_options(const OptionSet& options, const std::string& task) {
  std::vector<OptionHelp> described;
  for (const Option& option : options.all()) {
    described.push_back(describe_option(option));
    if (!task.empty()) {
      described.back().task = task;
      described.back().heading = "For " + task;
    }
  }
  return described;
}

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

std::string options_help(const std::vector<OptionHelp>& options) {
  std::vector<std::string> headings;
  for (const OptionHelp& option : options) {
    if (std::ranges::find(headings, option.heading) == headings.end()) {
      headings.push_back(option.heading);
    }
  }
  std::string text;
  for (const std::string& heading : headings) {
    text += fmt::format("\n{}:\n", heading.empty() ? "Options" : heading);
    for (const OptionHelp& option : options) {
      text += option.heading == heading ? option_row(option) : "";
    }
  }
  return text;
}

std::string short_options_help(const std::vector<OptionHelp>& options) {
  if (options.size() <= kMostOptionsShownWhole) {
    return options_help(options);
  }
  std::vector<OptionHelp> common;
  for (const OptionHelp& option : options) {
    if (option.is_common) {
      common.push_back(option);
      common.back().heading = option.task.empty() ? "Common options" : option.heading;
    }
  }
  std::ranges::stable_partition(common, [](const OptionHelp& one) { return one.task.empty(); });
  return options_help(common) + fmt::format("\n--help-all also lists the other {} options.\n",
                                            options.size() - common.size());
}

}  // namespace fovea
