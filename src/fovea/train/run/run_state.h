#pragma once

#include <cstdint>
#include <vector>

#include "fovea/train/events.h"
#include "fovea/train/run/checkpoint.h"
#include "fovea/train/step/loss_sums.h"
#include "fovea/train/task.h"

namespace fovea {

/// An epoch that validated well. Its tensors never change, so checkpoints share them.
struct Candidate {
  std::int64_t epoch = 0;
  Metrics metrics;
  /// Empty where the run chooses its last epoch.
  StateDict weights;
};

/// What the loop knows of a run, apart from network, optimiser and EMA.
struct RunState {
  Position position;
  /// Batches of the current epoch that lie behind.
  std::int64_t batch = 0;
  /// Whether steps have been taken since the last row of history.
  bool row_is_due = false;
  double last_lr = 0;

  /// Over the current epoch's steps that were not skipped.
  LossSums epoch_loss;
  Metrics epoch_sums;
  std::int64_t epoch_samples = 0;
  /// The reference point of `skip_above`; it starts high so that the first epoch skips nothing.
  double previous_epoch_loss = 1e8;

  std::int64_t skipped = 0;
  std::int64_t skipped_in_a_row = 0;
  std::int64_t validations_since_best = 0;

  std::vector<EpochRecord> history;
  /// Best first.
  std::vector<Candidate> best;
  /// The EMA at the best epoch, where the live weights choose.
  StateDict best_ema;
};

void store_run_state(const RunState& state, Checkpoint& checkpoint);
RunState load_run_state(const Checkpoint& checkpoint);

/// For a checkpoint that is whole, but whose state is not what a run stores.
[[noreturn]] void fail_on_state(const Checkpoint& checkpoint, std::string_view cause);
/// `holder[key]`, which is a part of the checkpoint's state and must be a count.
std::int64_t stored_count(const Checkpoint& checkpoint, const Json& holder, const char* key);

/// Positive if `first` is better by the goal's metric, negative if `second` is, 0 for a tie.
/// A defined metric beats an undefined one, and the loss decides between two undefined ones.
int compare_scores(const Metrics& first, const Metrics& second, const Goal& goal);

/// Where an epoch with these metrics goes among `best`. The loss breaks a tie, and then age.
std::size_t candidate_rank(const std::vector<Candidate>& best, const Metrics& metrics,
                           const Goal& goal);

}  // namespace fovea
