#pragma once

#include "fovea/report/material.h"
#include "fovea/workflow/task_kind.h"

namespace fovea::superres {

/// Details of a few of the run's images: bicubic, the network and the truth, with residuals and
/// branches.
Section enlargement_section(const Illustration& run, const std::vector<int>& scales);

}  // namespace fovea::superres
