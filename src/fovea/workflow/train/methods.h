#pragma once

#include <string>

#include "fovea/report/material.h"
#include "fovea/workflow/train/preparation.h"

namespace fovea {

/// A paragraph for a paper on what the run did, around the task's own sentences on its model.
Section methods_section(const Job& job, const TrainSettings& settings, const PreparedRun& run,
                        const std::string& of_model);

}  // namespace fovea
