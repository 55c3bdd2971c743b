#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "fovea/train/evaluate.h"
#include "fovea/train/hooks.h"
#include "fovea/train/machine.h"
#include "fovea/train/meters.h"
#include "fovea/train/run_folder.h"
#include "fovea/train/settings.h"
#include "fovea/train/task.h"

namespace fovea {

class TrainingLoop;
struct CheckpointSearch;

struct FitResult {
  /// The chosen model on the validation data; empty without any.
  Evaluation validation;
  std::vector<EpochRecord> history;
  /// The chosen model's epoch, from 1; 0 when it is the average of the best.
  std::int64_t chosen_epoch = 0;
  /// The step at which this call began.
  std::int64_t resumed_from = 0;
  std::int64_t skipped_steps = 0;
  bool stopped_early = false;
  /// "the last epoch", "the EMA at the last epoch", "epoch 3", "the average of epochs 2, 5".
  std::string chosen;
  /// Whether the validation data picked the model or could stop the run, which makes `validation`
  /// optimistic. Unlike chooses_on_validation(), it knows what a resumed run had decided.
  bool optimistic = false;
};

/// Trains a Task. With a folder it saves the run there, and carries on from the folder's newest
/// checkpoint. The task and the folder must outlive it.
class Trainer {
 public:
  /// Moves the task's network to the machine's device.
  Trainer(Task& task, const TrainSettings& settings, const Machine& machine,
          const RunFolder* folder = nullptr);
  Trainer(const Trainer&) = delete;
  Trainer& operator=(const Trainer&) = delete;
  ~Trainer();

  Hooks& hooks();
  /// Whatever is added to these appears on the progress line.
  Meters& meters();

  /// Trains to the end, and leaves the chosen weights in the network, in evaluation mode.
  /// After SIGINT, SIGTERM or SIGUSR1 a run with a folder saves, and throws Stopped.
  FitResult fit();

  /// Sets a greater length; the next fit() trains on from the live weights.
  void set_epochs(std::int64_t epochs);
  void set_steps(std::int64_t steps);

  /// Takes up a run begun elsewhere, after `epochs` whole epochs. `optimizer_state` has keys such
  /// as "fc.weight/exp_avg". A checkpoint in the folder wins over it.
  void carry_on(std::int64_t epochs, const StateDict& optimizer_state);

  /// Goes into every model file that the trainer writes.
  void set_provenance(Provenance provenance);

  /// For a run that replaces another. The trainer neither reads nor writes its folder until a step
  /// has finished that was not skipped. It then calls `prepare`, once and on every rank, which is
  /// to clear the folder. A stop or a failure before that leaves the folder as it was.
  void hold_writing(std::function<void()> prepare);

  /// For the command line, which has compared the data and searched the folder already.
  void resume_from(const CheckpointSearch& search);

 private:
  std::unique_ptr<TrainingLoop> loop_;
};

}  // namespace fovea
