#pragma once

#include <vector>

#include "fovea/workflow/task_kind.h"

namespace fovea::classify {

/// Four backbones with 10 classes, on colour images of 224 x 224. bench/classifiers.py has their
/// peers.
std::vector<Workload> workloads();

}  // namespace fovea::classify
