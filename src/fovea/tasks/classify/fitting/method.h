#pragma once

#include "fovea/tasks/classify/training.h"
#include "fovea/workflow/train/train_options.h"

namespace fovea::classify {

/// `--model auto` brings pretrained weights, and a probe leaves no validation data idle in a fold.
void imply_shared_options(const TrainingOptions& options, TrainOptions& train,
                          const OptionSet& set);

/// Settles `--fusion`, `--model auto` and `--method`, by counts and never by a score.
void choose_method(const Job& job, const Fit& fit, const Plan& plan, TrainingOptions& options,
                   const StartingPoint& start);

/// Advice for a small set that is trained from random weights; else empty.
std::string scratch_hint(const Fit& fit, const StartingPoint& start);

/// How the models of a run were made, for a paper.
std::string describe_methods(const Job& job, const TrainingOptions& options);

}  // namespace fovea::classify
