#pragma once

#include "fovea/workflow/task_kind.h"

namespace fovea::diffusion {

/// The full U-Net with 3 labels, on 8 pairs of 64 x 64 fields.
Workload unet_workload();

}  // namespace fovea::diffusion
