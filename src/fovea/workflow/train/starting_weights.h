#pragma once

#include <optional>

#include "fovea/train/trainer.h"
#include "fovea/workflow/task_kind.h"

namespace fovea {

/// `--pretrained`, and then `--init`.
void load_starting_weights(TaskKind& kind, const Job& job, Task& task);

/// `--carry-on`: takes the epoch and the optimiser's state from a PyTorch checkpoint.
void carry_on_from_pytorch(const InitOptions& init, const OptimizerSettings& optimizer, Task& task,
                           Trainer& trainer);

/// What the weights of `--init` score on the validation data; empty without either.
Metrics starting_scores(const Job& job, const TrainSettings& settings, Task& task);
void write_starting_scores(const Path& folder, const Metrics& scores);

/// A finding if the scores that were written there beat every epoch.
std::optional<Finding> loss_against_start(const Path& folder, const FitResult& result,
                                          const Goal& goal);

}  // namespace fovea
