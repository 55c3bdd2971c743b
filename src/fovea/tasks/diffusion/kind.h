#pragma once

#include "fovea/workflow/task_kind.h"

namespace fovea::diffusion {

TaskEntry task_entry();

}  // namespace fovea::diffusion
