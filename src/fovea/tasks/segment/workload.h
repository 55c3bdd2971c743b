#pragma once

#include <vector>

#include "fovea/workflow/task_kind.h"

namespace fovea::segment {

/// The U-Net with 3 classes and the full-size head only: on 2 volumes of 40 x 56 x 40, and on 4
/// images of 256 x 256. bench/segment.py has their peers.
std::vector<Workload> workloads();

}  // namespace fovea::segment
