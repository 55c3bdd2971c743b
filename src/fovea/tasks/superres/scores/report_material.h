#pragma once

#include "fovea/report/material.h"
#include "fovea/tasks/superres/task.h"

namespace fovea::superres {

/// Adds details of a few of the frames in `shown`: bicubic, the network and the truth, with
/// residuals and branches. `rows` are those frames' score rows, or empty for training images.
void add_report_material(Material& material, const std::shared_ptr<Network>& network,
                         const Validation& shown, const Fields& rows, std::int64_t seed);

}  // namespace fovea::superres
