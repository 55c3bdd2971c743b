#pragma once

#include "fovea/workflow/train/train_options.h"

namespace fovea::python {

/// Those of `fovea train` that are not about files, tasks or starting processes.
inline void declare_fit_options(OptionSet& options, TrainOptions& train) {
  train.resume = true;
  train.machine.workers = 0;
  declare_folder_options(options, train);
  declare_options(options, train.settings);
  declare_options(options, train.machine);
  declare_options(options, train.processes);
  options.find("epochs")->default_is(std::to_string(train.settings.epochs));
  options.find("batch-size")->default_is(std::to_string(train.settings.batch_size));
  options.find("workers")->default_is("0").help =
      "Processes that read samples; the results do not depend on it";
}

/// Only a launcher can start more of a Python program, and Python's data are not cached.
inline bool is_keyword_of_fit(const std::string& name) {
  return name != "processes" && name != "cache-mb";
}

}  // namespace fovea::python
