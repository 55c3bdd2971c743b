#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "fovea/base/options/options.h"
#include "fovea/cli/help.h"
#include "fovea/cli/output.h"

namespace fovea {

/// Thrown in place of running a command whose help was asked for.
struct HelpRequest {
  /// The usage, the summary and the details.
  std::string introduction;
  std::vector<OptionHelp> options;
  std::vector<std::string> first_words;
};

/// One call of a command: the words after its name.
class Invocation {
 public:
  Invocation(std::string usage, std::string summary, std::vector<std::string> words);

  /// Fills `options` from `--config` and then the flags, and gives the other words, of which there
  /// must be `least` to `most`. Keys of the file that are in `passed_over` belong to other
  /// commands.
  std::vector<std::string> parse(OptionSet& options, std::size_t least, std::size_t most,
                                 const std::vector<std::string>& passed_over = {});

  /// The first word that is neither a flag nor a flag's value, before the options are known;
  /// empty if there is none. `switches` are the flags that take no value.
  std::string first_argument(const std::set<std::string>& switches) const;

  /// How many words parse() will give.
  std::size_t argument_count(const OptionSet& options);

  /// By `--help` or `--help-all`.
  bool wants_help() const;
  bool wants_json() const;
  /// Whether `--name` is among the flags, as opposed to the configuration file.
  bool has_flag(const std::string& name) const;
  const Path& config() const { return config_; }
  [[noreturn]] void refuse(const std::string& problem) const;

  /// Goes into the help, between the summary and the options.
  std::string details;
  /// Also for the help: the options of every task, while it is not known which one applies.
  std::vector<OptionHelp> task_options;
  /// For the shells: the names that the first argument may be.
  std::vector<std::string> first_words;
  /// For a command that has a result to print and has failed all the same.
  int exit_status = 0;

 private:
  void declare_general_options(OptionSet& options);

  std::string usage_;
  std::string summary_;
  std::vector<std::string> words_;
  Path config_;
  bool json_ = false;
};

}  // namespace fovea
