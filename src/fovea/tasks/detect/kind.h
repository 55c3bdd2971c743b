#pragma once

#include "fovea/workflow/task_kind.h"

namespace fovea::detect {

TaskEntry task_entry();

}  // namespace fovea::detect
