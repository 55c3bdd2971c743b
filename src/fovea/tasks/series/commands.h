#pragma once

#include "fovea/tasks/common/task_commands.h"

namespace fovea::series {

TaskEntry task_entry();

}  // namespace fovea::series
