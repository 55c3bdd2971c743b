#pragma once

#include "fovea/workflow/task_kind.h"

namespace fovea::segment {

TaskEntry task_entry();

}  // namespace fovea::segment
