#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "fovea/base/options.h"

namespace fovea {

/// Thrown in place of running a command whose help was asked for.
struct HelpRequest {
  std::string text;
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

  bool wants_help() const;
  bool wants_json() const;
  /// Whether `--name` is among the flags, as opposed to the configuration file.
  bool has_flag(const std::string& name) const;
  const Path& config() const { return config_; }
  [[noreturn]] void refuse(const std::string& problem) const;

  /// Goes into the help, between the summary and the options.
  std::string details;
  /// For a command that has a result to print and has failed all the same.
  int exit_status = 0;

 private:
  std::string usage_;
  std::string summary_;
  std::vector<std::string> words_;
  Path config_;
  bool json_ = false;
};

/// Refuses an output that exists, unless it is an empty folder or `overwrite` is set.
void require_new_output(const Path& out, bool overwrite);
/// Not even `--overwrite` lets a command write over what it reads.
void require_other_file(const Path& out, const Path& input);

}  // namespace fovea
