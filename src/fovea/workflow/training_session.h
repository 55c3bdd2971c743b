#pragma once

#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fovea/data/study/findings.h"
#include "fovea/train/evaluate.h"
#include "fovea/train/hooks.h"
#include "fovea/train/run/checkpoint.h"
#include "fovea/train/run/weights.h"
#include "fovea/train/settings.h"
#include "fovea/workflow/requests.h"

namespace fovea {

class LiveReport;
struct Material;
class RunFolder;
class StopSignals;
class Trainer;

/// Where a new run's weights come from.
struct InitOptions {
  Path file;
  bool partial = false;
  bool pretrained = false;
  bool carry_on = false;
  std::optional<std::int64_t> finished_epochs;
};

/// The options of `train` that every task shares.
struct TrainOptions {
  DataOptions data;
  InitOptions init;
  TrainSettings settings;
  MachineSettings machine;
  ProcessSettings processes;
  Path out;
  bool resume = false;
  bool overwrite = false;
};

void declare_options(OptionSet& options, TrainOptions& train);

/// One `fovea train` or `fovea resume`, as a task sees it. The task goes the same way whether the
/// run is new or resumed:
///
///   1. read and audit the data, then report();
///   2. suggest defaults that suit the data, for its own options and for settings();
///   3. begin();
///   4. build its Task, load starting weights if needs_starting_weights(), and fit();
///   5. write what else it has, and return finish(result).
///
/// Several processes each go all that way, but only is_first_process() writes.
class TrainingSession {
 public:
  /// Refuses a folder that is in use, or that is used and neither resumed nor overwritten.
  TrainingSession(std::string task, TrainOptions& train, OptionSet& options);
  TrainingSession(const TrainingSession&) = delete;
  TrainingSession& operator=(const TrainingSession&) = delete;
  ~TrainingSession();

  const DataOptions& data() const { return train_.data; }
  const InitOptions& init() const { return train_.init; }
  TrainSettings& settings() { return train_.settings; }
  const OptionSet& options() const { return options_; }
  const Machine& machine() const { return machine_; }
  /// Handed to the trainer by each fit(); only the first process keeps the observers.
  Hooks& hooks() { return hooks_; }
  const Path& folder() const { return train_.out; }
  /// Of the fits that have ended, from their very first step.
  std::int64_t steps_taken() const { return steps_taken_; }

  /// Logs the warnings and keeps them for the end. Throws if there are errors.
  void report(const std::vector<Finding>& findings);
  /// The default length, unless the user gave epochs or steps.
  void suggest_epochs(std::int64_t epochs);
  void suggest_steps(std::int64_t steps);

  /// Prints the settings, and seeds PyTorch's generator, so that a network built next is the same
  /// in every start. Nothing is written before fit() has accepted the task.
  void begin(const SplitTable& split);

  /// False when a checkpoint will replace the weights anyway. `part` is as for fit().
  bool needs_starting_weights(const std::string& part = "") const;
  /// Loads `--init`, if given: strictly, or partly with `--init-partial`.
  /// A task with rules of its own reads init().file itself.
  std::optional<LoadReport> load_init(torch::nn::Module& network);

  /// Trains, or carries on, and leaves the chosen weights in the task's network. Returns their
  /// evaluation on the validation data, which is empty without any. A run of several fits names
  /// each `part` ("fold-1"), which trains in a subfolder with `split` as its own split.csv.
  /// Throws Stopped after a signal.
  Evaluation fit(Task& task);
  Evaluation fit(Task& task, const std::string& part, const SplitTable& split);

  /// After fit(): lets the task add what the report shows of its model. Only the first process
  /// calls `make`, and what that throws is no more than a warning.
  void add_to_report(const std::function<void(Material&)>& make);
  /// For a run that a signal or a failure ends.
  void report_early_end(const std::exception& cause);

  /// Adds `resumed_from`, `run`, `model` and `findings` to the task's result, and repeats the
  /// warnings.
  Json finish(Json result);

 private:
  /// Searched once, by the first process, which tells the others only whether one is whole.
  const CheckpointSearch& checkpoints_of(const std::string& part) const;
  void claim_folder();
  void write_settings();
  void carry_on_from_pytorch(Task& task, Trainer& trainer) const;

  std::string task_;
  TrainOptions& train_;
  OptionSet& options_;
  Machine machine_;
  Hooks hooks_;
  std::unique_ptr<RunFolder> run_folder_;
  std::unique_ptr<StopSignals> signals_;
  std::unique_ptr<LiveReport> live_report_;
  bool continues_ = false;
  mutable std::map<std::string, CheckpointSearch> checkpoints_;
  SplitTable split_;
  std::vector<Finding> findings_;
  std::int64_t resumed_from_ = 0;
  std::int64_t steps_taken_ = 0;
};

/// `samples` and `metrics`: the start of a result.
Json to_json(const Evaluation& evaluation);

}  // namespace fovea
