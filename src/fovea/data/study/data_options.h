#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fovea/base/options/options.h"

namespace fovea {

/// Which data to read and how to divide them, in every task. Each field is explained by its
/// option's help.
struct DataOptions {
  Path data;
  Path val;
  double val_fraction = 0.2;
  double test_fraction = 0;
  Path split;
  std::optional<int> split_fold;
  std::optional<int> folds;

  Path case_table;
  std::vector<std::string> exclude;
  std::string group_column;
  std::string group_pattern;
  bool guesses_groups = true;
  std::string twins = "auto";
  bool keep_leaks = false;

  bool skip_unreadable = false;
  bool accept_truncated = false;
  std::string encoding;
};

/// DATA and its split, and then all of the others.
void declare_options(OptionSet& options, DataOptions& data);
/// Which cases count, and which belong together.
void declare_case_options(OptionSet& options, DataOptions& data);
/// What `predict` needs too.
void declare_reading_options(OptionSet& options, DataOptions& data);
void declare_encoding_option(OptionSet& options, DataOptions& data);

}  // namespace fovea
