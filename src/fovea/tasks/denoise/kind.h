#pragma once

#include "fovea/workflow/task_kind.h"

namespace fovea::denoise {

TaskEntry task_entry();

}  // namespace fovea::denoise
