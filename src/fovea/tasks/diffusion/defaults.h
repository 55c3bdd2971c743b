// Defaults that depend on the data. Each yields to what the user gave.
#pragma once

#include <vector>

#include "fovea/tasks/diffusion/options.h"
#include "fovea/workflow/task_kind.h"

namespace fovea::diffusion {

std::vector<TaskDefault> shared_defaults();

/// With `--init`, takes the network's sizes from that file, and from a model file its objective,
/// schedule and kinds of transform too.
void follow_starting_weights(const Job& job, Options& options);

/// Settles all that `options` and the plan's settings leave open.
void settle_options(Options& options, const Fit& fit, const Plan& plan, const Machine& machine);

/// From settled options, with the transforms fitted to the training events.
ModelSpec fit_model_spec(const Options& options, const Fit& fit);

}  // namespace fovea::diffusion
