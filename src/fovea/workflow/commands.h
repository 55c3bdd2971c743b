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

/// Which cases a model is scored on.
struct ScoredPart {
  /// As StudyRequest has it.
  std::string subset;
  /// If set, that folder's split says which cases it means.
  Path run;
};

/// What `eval --out` writes, if it has a `folder`.
struct EvaluationFiles {
  Path folder;
  bool overwrite = false;
  const TaskEntry* task = nullptr;
};

Json evaluate_models(TaskKind& kind, const Job& job, const ScoredPart& part,
                     const EvaluationFiles& files = {});

Json predict_inputs(TaskKind& kind, const Job& job, const std::vector<Path>& inputs,
                    const Destination& destination);

/// `partial` scores just the cases that have a prediction.
Json score_files(TaskKind& kind, const Job& job, const std::string& subset, bool partial);

/// One side of a comparison: the files `job.predictions`, or the models of `run`.
struct Contender {
  TaskKind& kind;
  const Job& job;
  Path run;
};

/// Throws InputError unless both have predicted the same cases.
Json compare_files(const Contender& a, const Contender& b, const std::string& subset, bool partial);
/// An empty `subset` means the test data if both have some, and else those of the headline.
Json compare_runs(const Contender& a, const Contender& b, const std::string& subset);

}  // namespace fovea
