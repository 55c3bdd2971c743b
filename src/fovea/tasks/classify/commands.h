#pragma once

#include <memory>

#include "fovea/tasks/common/task_commands.h"

namespace fovea::classify {

std::unique_ptr<TaskCommands> make_commands();
TaskEntry task_entry();

}  // namespace fovea::classify
