#pragma once

#include "fovea/workflow/task_kind.h"

namespace fovea::classify {

TaskEntry task_entry();

}  // namespace fovea::classify
