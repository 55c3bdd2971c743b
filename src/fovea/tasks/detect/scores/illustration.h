#pragma once

#include "fovea/report/material.h"
#include "fovea/tasks/detect/scores/scorer.h"

namespace fovea::detect {

/// Adds each class's precision against recall, and boxes on a few images.
void illustrate_scores(Material& material, const Study& study, const BoxScorer& scorer,
                       const PixelFormat& format);

}  // namespace fovea::detect
