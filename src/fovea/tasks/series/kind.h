#pragma once

#include "fovea/workflow/task_kind.h"

namespace fovea::series {

TaskEntry task_entry();

}  // namespace fovea::series
