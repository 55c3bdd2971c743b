#pragma once

#include "fovea/workflow/task_commands.h"

namespace fovea::detect {

TaskEntry task_entry();

}  // namespace fovea::detect
