#pragma once

#include "fovea/workflow/task_commands.h"

namespace fovea::diffusion {

TaskEntry task_entry();

}  // namespace fovea::diffusion
