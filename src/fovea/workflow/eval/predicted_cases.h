#pragma once

#include "fovea/workflow/commands.h"
#include "fovea/workflow/eval/scoring.h"

namespace fovea {

// The first halves of `score` and `eval`, which `compare` shares.

std::unique_ptr<PredictedCases> read_predicted_files(TaskKind& kind, const Job& job,
                                                     const std::string& subset, bool partial);

/// The study and `job.models`, without a scoring.
std::unique_ptr<PredictedCases> read_for_models(TaskKind& kind, const Job& job,
                                                const ScoredPart& part);

/// Those of the cases that may be scored, once nothing speaks against predicting them.
Indices accepted_cases(PredictedCases& cases, const Job& job, const std::string& subset);

}  // namespace fovea
