// The plan, from the data and the time. docs/reference/segment.md has its rules.
#pragma once

#include "fovea/tasks/segment/model/model_spec.h"
#include "fovea/tasks/segment/options.h"
#include "fovea/workflow/task_kind.h"

namespace fovea::segment {

std::vector<TaskDefault> training_defaults();

/// Settles each option that the user has left open.
void plan_training(Options& options, const Job& job, const Fit& fit, const Plan& plan);

/// From the settled options, with the intensities and the sizes of objects fitted to the training
/// cases. A model in `job.start` gives the rest.
ModelSpec fitted_spec(const Options& options, const Job& job, const Fit& fit);

/// The cases that are segmented after each epoch: as many as cost a small share of it.
Indices watched_cases(const ModelSpec& spec, const Fit& fit, std::int64_t batch_size);

}  // namespace fovea::segment
