#pragma once

#include <string>

#include "fovea/cli/task_choice.h"

namespace fovea {

// The options of `eval`, `score` and `compare` that say which cases are scored.

void declare_scored_data_options(OptionSet& options, Job& job, std::string& subset,
                                 const char* subset_help);

/// Each field is explained by its option's help.
struct TruthOptions {
  std::string subset;
  bool partial = false;
};

/// For predictions in files.
void declare_truth_options(OptionSet& options, Job& job, TruthOptions& truth);

/// Sets the data options, the seed and the task's own options as the run had them.
void read_as_in_training(const Path& run, const ChosenTask& task, Job& job);

}  // namespace fovea
