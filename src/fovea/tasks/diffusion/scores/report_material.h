#pragma once

#include <cstdint>

#include "fovea/report/material.h"
#include "fovea/workflow/task_kind.h"

namespace fovea::diffusion {

/// Draws samples for some of the run's events, as `fovea predict` does with this seed, and adds
/// them beside their conditions and truths, with their observables.
void add_report_material(Material& material, const Illustration& run, std::int64_t seed);

}  // namespace fovea::diffusion
