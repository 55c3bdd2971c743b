#pragma once

#include "fovea/tasks/classify/fitting/probe.h"
#include "fovea/tasks/classify/training.h"

namespace fovea::classify {

/// Gives `model` its operating point, and the probe's weights where those are to stand.
void settle(const Job& job, const Study& study, const FitPlan& plan, const TrainingOptions& options,
            Probe& probe, ModelFile& model);

/// Throws InputError if the plan's inner cases cannot choose the threshold that `options` ask for.
void require_cases_for_threshold(const Job& job, const Study& study, const FitPlan& plan,
                                 const TrainingOptions& options);

/// What a result says of an operating point.
Json describe_operating_point(const ModelSpec& spec);

}  // namespace fovea::classify
