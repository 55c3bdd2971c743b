#pragma once

#include "fovea/workflow/task_kind.h"

namespace fovea::detect {

/// The detector on ResNet-18 with one class, on 8 images of 320 x 320 with 8 objects each.
Workload detector_workload();

}  // namespace fovea::detect
