#pragma once

#include "fovea/report/material.h"
#include "fovea/tasks/series/task.h"

namespace fovea::series {

/// Adds a classifier's charts and its worst slices. `rows` are the task's score rows of `scored`.
/// A slice has pictures if its file is still where its features were made from.
void add_report_material(Material& material, Network& network, const ModelSpec& spec,
                         const Study& study, const std::vector<Series>& scored, const Fields& rows);

}  // namespace fovea::series
