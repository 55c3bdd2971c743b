#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fovea/base/options/options.h"

namespace fovea {

// Each field is explained by its option's help, in settings.cpp.

struct OptimizerSettings {
  std::string name = "adamw";
  double lr = 1e-3;
  /// Unset: PyTorch's default for the optimiser.
  std::optional<double> weight_decay;
  /// Unset: 0.9 for SGD and 0 for RMSprop.
  std::optional<double> momentum;
  bool nesterov = false;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-8;
  double smoothing = 0.99;
  bool bias_correction = true;
  /// "fc.*:lr=1e-2,weight-decay=0". A parameter takes the first group that it matches.
  std::vector<std::string> groups;
};

struct ScheduleSettings {
  std::string name = "cosine";
  double warmup = 0.05;
  /// Unset: 0.1, or 0.96 for `exponential` and 0.9 for `polynomial`.
  std::optional<double> gamma;
  std::int64_t decay_every = 30;
  std::vector<std::int64_t> milestones;
  int restarts = 0;
  double final_share = 0;
};

struct TrainSettings {
  /// `steps` decides the length where both are set.
  std::int64_t epochs = 10;
  std::optional<std::int64_t> steps;
  std::int64_t batch_size = 32;
  int accumulate = 1;
  bool drop_last = false;
  std::int64_t seed = 0;

  OptimizerSettings optimizer;
  ScheduleSettings schedule;
  /// Patterns of parameter names, such as "layer1.*".
  std::vector<std::string> freeze;
  std::vector<std::string> train_only;
  bool frozen_statistics = true;
  std::optional<double> clip_norm;
  std::optional<double> skip_above;
  int max_skipped = 20;

  std::int64_t validate_every = 1;
  std::optional<int> patience;
  /// 0 is off.
  double ema = 0;
  /// Unset: on, or as the checkpoint has it that the run resumes from.
  std::optional<bool> ema_warmup;
  std::string choose_with = "ema";
  int average_best = 0;

  std::optional<std::int64_t> checkpoint_every;
  double checkpoint_minutes = 5;
  std::optional<std::int64_t> keep_every;
  std::int64_t log_every = 50;

  bool sync_batch_norm = true;
  std::string choose = "auto";
};

inline bool takes_steps(const TrainSettings& settings) {
  return settings.steps.has_value() || settings.epochs > 0;
}

/// Whether the model is the best epoch's and not the last one's. `auto` takes the last when the
/// learning rate anneals to zero, unless there is `patience` or `average_best`. Throws InputError
/// for an unknown `choose`, and for `last` with `average_best`.
bool chooses_best_epoch(const TrainSettings& settings);
/// Whether the validation data pick the model, or stop the run, so that its score on them is
/// optimistic. Throws as above.
bool chooses_on_validation(const TrainSettings& settings);

/// What may change when a run moves to another machine.
struct MachineSettings {
  std::string device = "auto";
  std::string precision = "fp32";
  /// Unset: every core.
  std::optional<int> threads;
  std::optional<int> workers;
  std::string kernels = "fast";
  std::int64_t cache_mb = 2048;
};

/// How many processes share the work, and how they find each other.
struct ProcessSettings {
  /// Unset: one for each GPU, or one.
  std::optional<int> processes;
  /// Unset: from a launcher's variables.
  std::optional<int> rank;
  std::optional<int> world_size;
  std::optional<int> local_rank;
  std::string coordinator;
  std::string collectives = "auto";
  double peer_timeout = 60;
  double wait_timeout = 1800;
};

void declare_options(OptionSet& options, TrainSettings& settings);
/// The two parts of those that a resumed run may change.
void declare_length_options(OptionSet& options, TrainSettings& settings);
void declare_saving_options(OptionSet& options, TrainSettings& settings);
void declare_options(OptionSet& options, MachineSettings& settings);
void declare_options(OptionSet& options, ProcessSettings& settings);

}  // namespace fovea
