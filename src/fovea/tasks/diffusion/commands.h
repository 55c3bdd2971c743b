#pragma once

#include "fovea/tasks/common/task_commands.h"

namespace fovea::diffusion {

TaskEntry task_entry();

}  // namespace fovea::diffusion
