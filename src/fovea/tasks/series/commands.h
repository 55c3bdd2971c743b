#pragma once

#include "fovea/workflow/task_commands.h"

namespace fovea::series {

TaskEntry task_entry();

}  // namespace fovea::series
