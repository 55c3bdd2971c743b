#pragma once

#include <string>
#include <vector>

#include "fovea/workflow/task_kind.h"

namespace fovea {

const std::vector<TaskEntry>& all_tasks();
/// For a program that brings a task of its own. Call it before anything else.
void add_task(TaskEntry task);

/// Those of every task, and of networks that no task trains.
std::vector<Workload> all_workloads();

/// An unknown name is an InputError that lists the tasks.
const TaskEntry& find_task(const std::string& name);

}  // namespace fovea
