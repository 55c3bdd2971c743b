// Each command that works on a task's data, written once. Each gives the object that `--json`
// prints.
#pragma once

#include <string>
#include <vector>

#include "fovea/workflow/train/run_session.h"

namespace fovea {

Json train_run(TaskKind& kind, TrainOptions& train, const OptionSet& options, RunSession& session);

/// Goes the way of train_run() up to the first step, and writes nothing. Its `findings` hold an
/// error wherever that would refuse.
Json check_data(TaskKind& kind, TrainOptions& train, const OptionSet& options);

/// `subset` is as StudyRequest has it. With `run`, that folder's split says which cases it means.
Json evaluate_models(TaskKind& kind, const Job& job, const std::string& subset, const Path& run);

Json predict_inputs(TaskKind& kind, const Job& job, const std::vector<Path>& inputs,
                    const Destination& destination);

/// `partial` scores just the cases that have a prediction.
Json score_files(TaskKind& kind, const Job& job, const std::string& subset, bool partial);

}  // namespace fovea
