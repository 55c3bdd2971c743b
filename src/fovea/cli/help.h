#pragma once

#include <string>
#include <vector>

#include "fovea/base/options/options.h"

namespace fovea {

/// What the help, the reference page and the shells are told of an option.
struct OptionHelp {
  std::string name;
  /// Such as "FILE"; empty for a switch.
  std::string value_name;
  std::string help;
  std::string heading;
  /// Empty for an option that every task has.
  std::string task;
  std::vector<std::string> choices;
  /// The choices or the range, and how a list is given.
  std::vector<std::string> rules;
  std::string default_text;
  /// Of one value: "switch", "integer", "number", "text" or "path".
  std::string type;
  bool is_list = false;
  bool takes_path = false;
  /// Its value is the user's own words or path, and not a number or one of `choices`.
  bool takes_free_text = false;
  bool is_common = false;
  /// A switch that may be on without being given, so that `--no-` is worth showing.
  bool is_negatable = false;

  /// "--out FILE" or "--[no-]mirror".
  std::string usage() const;
};

/// With `task`, they are headed as that task's own.
std::vector<OptionHelp> describe_options(const OptionSet& options, const std::string& task = "");

/// Every option under its heading, with its allowed values and its default.
std::string options_help(const std::vector<OptionHelp>& options);

/// Of many options only the common ones, and where the rest are.
std::string short_options_help(const std::vector<OptionHelp>& options);

/// `term`, then `text` wrapped in a column beside it.
std::string help_row(const std::string& term, const std::string& text);

}  // namespace fovea
