#include "fovea/cli/invocation.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <utility>

#include "fovea/base/error.h"
#include "fovea/base/options/config_file.h"
#include "fovea/base/text/text.h"

namespace fovea {
namespace {

bool is_flag_word(const std::string& word) {
  return word.size() > 1 && word.starts_with('-') && !parse_real(word);
}

std::string flag_name(const std::string& word) {
  return word.substr(0, word.find('=')).substr(word.starts_with("--") ? 2 : 1);
}

struct ReadFlags {
  std::map<std::string, std::vector<std::string>> values;
  std::vector<std::string> arguments;
};

bool are_same_value(const Option& option, const std::string& first, const std::string& second) {
  const std::optional<double> number = option.is_text() ? std::nullopt : parse_real(first);
  return first == second || (number && number == parse_real(second));
}

void add_flag_value(ReadFlags& flags, const Option& option, const std::string& value) {
  std::vector<std::string>& values = flags.values[option.name];
  if (values.empty() || option.is_list()) {
    values.push_back(value);
  } else if (!are_same_value(option, values.front(), value)) {
    throw InputError(
        "--{} is given twice, as '{}' and as '{}', but takes one value; remove the one that you do "
        "not mean",
        option.name, values.front(), value);
  }
}

ReadFlags read_flags(const std::vector<std::string>& words, OptionSet& options) {
  ReadFlags flags;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "--") {
      flags.arguments.insert(flags.arguments.end(), word + 1, words.end());
      break;
    }
    if (!is_flag_word(*word)) {
      flags.arguments.push_back(*word);
      continue;
    }
    const std::string name = flag_name(*word);
    const std::size_t equals = word->find('=');
    const Option* option = word->starts_with("--") ? options.find(name) : nullptr;
    const Option* negated = name.starts_with("no-") ? options.find(name.substr(3)) : nullptr;
    if (option == nullptr && negated != nullptr && negated->is_switch() &&
        equals == std::string::npos) {
      add_flag_value(flags, *negated, "false");
      continue;
    }
    if (option == nullptr) {
      throw InputError("unknown option '{}'{}", word->substr(0, equals),
                       suggestion(name, options.names(), "--"));
    }
    if (equals != std::string::npos) {
      add_flag_value(flags, *option, word->substr(equals + 1));
    } else if (option->is_switch()) {
      add_flag_value(flags, *option, "true");
    } else if (word + 1 == words.end() || (word + 1)->starts_with("--")) {
      throw InputError("--{} needs a value", name);
    } else {
      add_flag_value(flags, *option, *++word);
    }
  }
  return flags;
}

}  // namespace

Invocation::Invocation(std::string usage, std::string summary, std::vector<std::string> words)
    : usage_(std::move(usage)), summary_(std::move(summary)), words_(std::move(words)) {}

void Invocation::declare_general_options(OptionSet& options) {
  options.heading("General");
  options.add("config", config_, "A TOML file with the flags' names as keys; flags beat it")
      .placeholder("FILE")
      .transient()
      .common();
  options.add("json", json_, "Print the result as one JSON object").transient().common();
}

std::vector<std::string> Invocation::parse(OptionSet& options, std::size_t least, std::size_t most,
                                           const std::vector<std::string>& passed_over) {
  declare_general_options(options);
  if (wants_help()) {
    std::vector<OptionHelp> described = task_options;
    std::ranges::move(describe_options(options), std::back_inserter(described));
    throw HelpRequest{fmt::format("Usage: {}\n\n{}.\n{}", usage_, summary_, details), described,
                      first_words};
  }

  ReadFlags flags = read_flags(words_, options);
  if (const auto config = flags.values.find("config"); config != flags.values.end()) {
    config_ = config->second.front();
    apply_config(Path(config_), options, passed_over);
  }
  for (const auto& [name, values] : flags.values) {
    options.find(name)->assign(values, "--" + name);
  }
  if (flags.arguments.size() < least) {
    refuse("an argument is missing");
  }
  if (flags.arguments.size() > most) {
    refuse(fmt::format("'{}' is one argument too many", flags.arguments[most]));
  }
  return std::move(flags.arguments);
}

std::string Invocation::first_argument(const std::set<std::string>& switches) const {
  for (auto word = words_.begin(); word != words_.end(); ++word) {
    if (*word == "--") {
      return word + 1 == words_.end() ? "" : *(word + 1);
    }
    if (!is_flag_word(*word)) {
      return *word;
    }
    const std::string name = flag_name(*word);
    const bool stands_alone = word->find('=') != std::string::npos || switches.contains(name) ||
                              name.starts_with("no-") || name == "json" ||
                              name.starts_with("help") || name == "h";
    if (!stands_alone && word + 1 != words_.end()) {
      ++word;
    }
  }
  return "";
}

std::size_t Invocation::argument_count(const OptionSet& options) {
  OptionSet all = options;
  declare_general_options(all);
  return read_flags(words_, all).arguments.size();
}

bool Invocation::wants_help() const {
  return has_flag("help") || has_flag("h") || has_flag("help-all");
}

bool Invocation::wants_json() const {
  return json_ || std::ranges::find(words_, "--json") != words_.end();
}

bool Invocation::has_flag(const std::string& name) const {
  return std::any_of(words_.begin(), std::ranges::find(words_, "--"), [&](const std::string& word) {
    return is_flag_word(word) && flag_name(word) == name;
  });
}

void Invocation::refuse(const std::string& problem) const {
  throw InputError("{}\nUsage: {}", problem, usage_);
}

}  // namespace fovea
