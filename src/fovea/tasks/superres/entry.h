#pragma once

#include "fovea/workflow/task_commands.h"

namespace fovea::superres {

TaskEntry task_entry();

}  // namespace fovea::superres
