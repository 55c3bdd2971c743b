#pragma once

#include <cstdint>

#include "fovea/base/timer.h"
#include "fovea/workflow/train/preparation.h"

namespace fovea {

/// How many steps each fit may take, so that the command ends `job.minutes` after `since_start`
/// began. It times steps, validation and scoring on a network that it then throws away. Every
/// process must call it, and gets the same number.
std::int64_t steps_within_budget(TaskKind& kind, const Job& job, const TrainSettings& settings,
                                 const Machine& machine, const PreparedRun& run,
                                 const Timer& since_start);

}  // namespace fovea
