#pragma once

#include "fovea/workflow/task_kind.h"

namespace fovea::classify {

/// ResNet-18 with 10 classes, on 32 colour images of 224 x 224. bench/resnet18.py is its peer.
Workload resnet18_workload();

}  // namespace fovea::classify
