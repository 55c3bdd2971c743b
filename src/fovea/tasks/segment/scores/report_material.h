#pragma once

#include "fovea/report/material.h"
#include "fovea/workflow/task_kind.h"

namespace fovea::segment {

/// Outlines over the best, the median and the worst case, and the sizes found against the true
/// ones.
void add_report_sections(const Illustration& run, Material& material);

}  // namespace fovea::segment
