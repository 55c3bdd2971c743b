#pragma once

#include "fovea/tasks/common/task_commands.h"

namespace fovea::detect {

TaskEntry task_entry();

}  // namespace fovea::detect
