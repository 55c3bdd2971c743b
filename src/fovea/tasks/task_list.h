#pragma once

#include <string>
#include <vector>

#include "fovea/workflow/task_kind.h"

namespace fovea {

const std::vector<TaskEntry>& all_tasks();
/// An unknown name is an InputError that lists the tasks.
const TaskEntry& find_task(const std::string& name);

}  // namespace fovea
