#pragma once

#include "fovea/report/material.h"
#include "fovea/workflow/task_kind.h"

namespace fovea::series {

/// Adds a classifier's charts and its worst slices. A slice has pictures if its file is still where
/// its features were made from.
void add_report_material(Material& material, const Illustration& run, const Machine& machine);

}  // namespace fovea::series
