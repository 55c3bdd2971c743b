#pragma once

#include "fovea/workflow/task_kind.h"

namespace fovea::superres {

TaskEntry task_entry();

}  // namespace fovea::superres
