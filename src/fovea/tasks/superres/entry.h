#pragma once

#include "fovea/tasks/common/task_commands.h"

namespace fovea::superres {

TaskEntry task_entry();

}  // namespace fovea::superres
