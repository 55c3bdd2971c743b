#pragma once

#include "fovea/report/material.h"
#include "fovea/tasks/detect/task.h"

namespace fovea::detect {

/// Adds the interval of the mAP, each class's precision against recall, and boxes on a few images.
/// `found` has an entry for each validation scene.
void add_report_material(Material& material, const TaskParts& parts,
                         const std::vector<Detections>& found, const ImageReadOptions& reading,
                         std::int64_t seed);

}  // namespace fovea::detect
