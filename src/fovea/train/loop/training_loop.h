#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "fovea/data/batch/loader.h"
#include "fovea/train/loop/epoch_plan.h"
#include "fovea/train/loop/progress_line.h"
#include "fovea/train/optim/parameter_groups.h"
#include "fovea/train/optim/schedule.h"
#include "fovea/train/run/run_state.h"
#include "fovea/train/run/run_writer.h"
#include "fovea/train/step/stepper.h"
#include "fovea/train/trainer.h"

namespace fovea {

/// What stands behind Trainer, kept out of its public header. training_loop.cpp has the loop,
/// model_choice.cpp the validation and the choice of the model, and resuming.cpp the checkpoints.
class TrainingLoop {
 public:
  TrainingLoop(Task& task, TrainSettings chosen, const Machine& machine, Path folder);

  FitResult fit();
  void carry_on(std::int64_t epochs, const StateDict& optimizer_state);

  TrainSettings settings;
  Hooks hooks;
  Meters meters;
  /// Set where the folder's data and checkpoints have been looked at already.
  std::optional<CheckpointSearch> found_checkpoints;
  Provenance provenance;
  /// Set until it has been called; the folder is left alone for that long.
  std::function<void()> prepare_folder;

 private:
  /// A step that the device may still be working on.
  struct BegunStep {
    StepEvent event;
    PendingStep pending;
  };

  /// The scores of the weights that choose, as they were after `step`.
  struct Validated {
    std::int64_t step = 0;
    Evaluation evaluation;
  };

  void train(RunWriter& writer);
  void train_epoch(const EpochPlan& plan, RunWriter& writer, ProgressLine& progress);
  BegunStep begin_step(Batch& batch, std::int64_t epoch_batches);
  StepEvent finish_step(BegunStep& step);
  void start_writing(RunWriter& writer);
  void count_skipped_step(const StepEvent& event);
  void close_epoch(bool is_whole, RunWriter& writer);
  EpochPlan plan_epoch(std::int64_t epoch) const;
  std::int64_t total_steps() const;
  bool is_long_enough(Position position) const;
  bool is_out_of_patience() const;

  const Dataset* validation_data() const;
  bool ema_chooses() const;
  Evaluation validate();
  void validate_epoch(EpochRecord& record);
  /// True if the epoch is the best so far, and that makes it the model.
  bool keep_model(const EpochRecord& record, RunWriter& writer);
  bool keep_if_among_best(const EpochRecord& record, const Metrics& metrics);
  StateDict chooser_weights();
  bool has_finite_parameters(const StateDict& weights) const;
  void choose_model(RunWriter& writer, FitResult& result);
  /// Each of these two leaves its model in the network, and returns it.
  StateDict choose_last(FitResult& result);
  StateDict choose_best(RunWriter& writer, FitResult& result);
  StateDict average_of_best();
  /// Scores the network, which holds the weights that chose after `step`, unless that is known.
  Evaluation validation_at(std::int64_t step);

  void restore();
  void restore_weights(const Checkpoint& checkpoint);
  void save(RunWriter& writer);
  /// The next batch. If any process cannot load its part, all call `settle`, save and throw.
  std::optional<Batch> next_batch(Loader& loader, RunWriter& writer,
                                  const std::function<void()>& settle);
  /// For a failure between steps, which is still to be reported: this one only warns.
  void save_steps_taken(RunWriter& writer);

  Task& task_;
  Machine machine_;
  Path folder_;
  Schedule schedule_;
  Freezer freezer_;
  Stepper stepper_;
  RunState state_;
  /// A checkpoint's word counts over the settings' `auto`.
  bool chooses_best_;
  std::optional<Validated> latest_validation_;

  /// The first epoch's length, which stands for every epoch's in the schedule.
  std::int64_t steps_per_epoch_ = 0;
  bool is_restored_ = false;
  /// The weights to train on from, while the network holds the chosen ones.
  StateDict live_weights_;
  Timer epoch_timer_;
  Timer since_saved_;
  double saving_seconds_ = 0;
};

}  // namespace fovea
