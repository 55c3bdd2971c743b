// All that `train` does before its first step, and so all that `check` does.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "fovea/data/study/split/partition.h"
#include "fovea/train/run/fingerprint.h"
#include "fovea/workflow/train/train_options.h"

namespace fovea {

/// One fit of a run.
struct RunPart {
  /// "fold-1"; empty without folds.
  std::string name;
  Partition partition;

  /// The cases that it is scored on: its fold, or without folds the validation data.
  Indices held_out() const;
};

/// The split that a part of a run has stored, if any; "" stands for the whole.
using StoredSplits = std::function<std::optional<SplitTable>(const std::string& part)>;

/// A run's data, and what is decided about them.
struct PreparedRun {
  Study study;
  Partition whole;
  std::vector<RunPart> parts;

  Fit fit_of(const RunPart& part) const;
  /// The cases that give the headline: validation, or all that the folds hold out.
  Indices scored() const;
  /// `train`, `val` and `test`.
  Json split_sizes() const;
};

/// `start` is the file of `--init`, or what stands in for it.
Job training_job(const TrainOptions& train, const OptionSet& options, const Machine& machine,
                 const Path& start);

/// Reads and splits the data. What speaks against training is among the study's findings.
PreparedRun split_data(TaskKind& kind, const Job& job, const StoredSplits& own);

/// Lets the task settle its options, unless the findings have errors already. It may add some.
void plan_run(TaskKind& kind, const Job& job, TrainSettings& settings, PreparedRun& run);

/// Does `work` if the study has no errors. An InputError becomes one.
void unless_refused(Study& study, const std::function<void()>& work);

/// The same in every start of the run.
std::unique_ptr<Task> make_part_task(TaskKind& kind, const Job& job, const TrainSettings& settings,
                                     const Fit& fit, const std::string& part);

/// With a copy of the weights as they are now.
ModelFile model_file_of(Task& task);

/// What data.json has for the cases' names: a checksum of images and labels.
std::map<std::string, std::uint64_t> case_checksums(const Study& study);
DataPrint data_print(const PreparedRun& run);

}  // namespace fovea
