#pragma once

#include <memory>

#include "fovea/workflow/task_commands.h"

namespace fovea::classify {

std::unique_ptr<TaskCommands> make_commands();
TaskEntry task_entry();

}  // namespace fovea::classify
