// What a MODEL stands for: a model file, a run folder, or a model that is built in.
#pragma once

#include <string>
#include <vector>

#include "fovea/workflow/task_kind.h"

namespace fovea {

const TaskEntry& task_of_model(const std::string& name);

/// MODEL and each `--with`; a run with folds gives all of theirs. A model of another task is an
/// InputError.
std::vector<ModelFile> read_models(const std::string& name, const std::vector<Path>& with,
                                   const TaskEntry& task);

}  // namespace fovea
