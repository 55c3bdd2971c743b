#pragma once

#include "fovea/train/settings.h"
#include "fovea/workflow/task_kind.h"

namespace fovea {

/// The options of `train` that every task shares.
struct TrainOptions {
  DataOptions data;
  InitOptions init;
  TrainSettings settings;
  std::optional<double> minutes;
  ScoringOptions scoring;
  MachineSettings machine;
  ProcessSettings processes;
  Path out;
  bool resume = false;
  bool overwrite = false;
};

void declare_options(OptionSet& options, TrainOptions& train);
void declare_folder_options(OptionSet& options, TrainOptions& train);
/// Those without the run folder and the processes.
void declare_check_options(OptionSet& options, TrainOptions& train);

/// After the shared options are declared, and before any is parsed.
void apply_task_defaults(OptionSet& options, const TaskKind& kind);

void require_consistent_options(const TrainOptions& train);

}  // namespace fovea
