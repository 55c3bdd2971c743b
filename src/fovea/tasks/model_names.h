// What a MODEL stands for: a model file, a run folder, or a model that is built in.
#pragma once

#include <string>
#include <vector>

#include "fovea/workflow/task_commands.h"

namespace fovea {

const TaskEntry& task_of_model(const std::string& name);

/// Fills `request.models` and `request.run`. A model of another task is an InputError.
void read_models(const std::string& name, const std::vector<Path>& with, const TaskEntry& task,
                 ModelRequest& request);

}  // namespace fovea
