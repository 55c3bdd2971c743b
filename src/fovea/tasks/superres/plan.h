// What training decides from the data, and the trainer's Task that follows from it.
#pragma once

#include <memory>
#include <vector>

#include "fovea/tasks/superres/options.h"
#include "fovea/workflow/task_kind.h"

namespace fovea::superres {

std::vector<TaskDefault> training_defaults();

/// Fills in every option that was left open.
void plan_training(Options& options, const Job& job, const Fit& fit, const Plan& plan);

std::unique_ptr<Task> make_training_task(const Options& options, const Job& job, const Fit& fit,
                                         const TrainSettings& settings);

}  // namespace fovea::superres
