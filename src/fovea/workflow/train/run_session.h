#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fovea/data/study/split/split_file.h"
#include "fovea/train/run/checkpoint.h"
#include "fovea/train/run/fingerprint.h"
#include "fovea/train/trainer.h"
#include "fovea/workflow/train/train_options.h"

namespace fovea {

class LiveReport;
class StopSignals;

/// What a run's folder is told before the first step.
struct RunStart {
  SplitTable split;
  DataPrint data;
  Findings findings;
  Json metric_info;
};

struct FitSetup {
  /// "fold-1", which trains in that subfolder with `split` as its own; empty for a whole run.
  std::string part;
  SplitTable split;
  /// In every process, before anything is written.
  std::function<void(Trainer&)> prepare;
  /// In the first process, once the fit's folder may be written to.
  std::function<void(const Path& folder)> write;
};

/// The folder of one `fovea train` or `fovea resume`: its lock, its files and its report. Several
/// processes each have one, but only the first reads and writes.
class RunSession {
 public:
  /// Refuses a folder that is in use, or that is used and neither resumed nor overwritten.
  /// `task_files` are the TaskEntry::run_files of the run that is overwritten.
  RunSession(std::string task, TrainOptions& train, OptionSet& options,
             std::vector<std::string> task_files);
  RunSession(const RunSession&) = delete;
  RunSession& operator=(const RunSession&) = delete;
  ~RunSession();

  const Machine& machine() const { return machine_; }
  const Path& folder() const { return train_.out; }
  bool continues() const { return continues_; }
  /// True only in the first process, and only until the run has been written again.
  bool is_of_format_1() const;
  bool has_written() const { return signals_ != nullptr; }
  /// Of the fits that have ended, from their very first step.
  std::int64_t steps_taken() const { return steps_taken_; }

  /// That of a run that continues. Every process must ask.
  std::optional<SplitTable> stored_split(const std::string& part = "") const;
  /// False when a checkpoint will replace the weights anyway.
  bool needs_starting_weights(const std::string& part) const;

  /// Prints the settings. Nothing is written before fit() has accepted the task, and an earlier run
  /// is removed only after the first step.
  void begin(RunStart start);

  /// Trains, or carries on, and leaves the chosen weights in the task's network. Throws Stopped
  /// after a signal.
  FitResult fit(Task& task, const FitSetup& setup);

  /// In its place, for a model that is made already: `setup.write` writes it.
  void keep_without_steps(const Task& task, const FitSetup& setup);

  /// Only the first process calls `make`, and what that throws is no more than a warning.
  void add_to_report(const std::function<void(Material&)>& make);
  /// For a run that a signal or a failure ends.
  void report_early_end(const std::exception& cause);

  /// Adds `steps`, `resumed_from`, `run` and `model`, and marks the run as finished.
  Json finish(Json result);

 private:
  /// Searched once, by the first process, which tells the others only whether one is whole.
  const CheckpointSearch& checkpoints_of(const std::string& part) const;
  void claim_folder();
  /// Null for a whole run.
  std::unique_ptr<RunFolder> open_part(const Task& task, const std::string& part);
  void write_part(const Task& task, const FitSetup& setup);
  void write_start(const Task& task, const std::string& part);

  std::string task_;
  TrainOptions& train_;
  OptionSet& options_;
  std::vector<std::string> task_files_;
  Machine machine_;
  std::unique_ptr<RunFolder> run_folder_;
  std::unique_ptr<StopSignals> signals_;
  std::unique_ptr<LiveReport> live_report_;
  bool continues_ = false;
  bool replaces_ = false;
  mutable std::map<std::string, CheckpointSearch> checkpoints_;
  RunStart start_;
  std::int64_t resumed_from_ = 0;
  std::int64_t steps_taken_ = 0;
};

}  // namespace fovea
