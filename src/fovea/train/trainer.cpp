#include "fovea/train/trainer.h"

#include <utility>

#include "fovea/train/loop/training_loop.h"

namespace fovea {

Trainer::Trainer(Task& task, const TrainSettings& settings, const Machine& machine,
                 const RunFolder* folder) {
  task.network().to(machine.device);
  loop_ = std::make_unique<TrainingLoop>(task, settings, machine,
                                         folder != nullptr ? folder->path() : Path());
}

Trainer::~Trainer() = default;

Hooks& Trainer::hooks() { return loop_->hooks; }
Meters& Trainer::meters() { return loop_->meters; }
FitResult Trainer::fit() { return loop_->fit(); }

void Trainer::set_epochs(std::int64_t epochs) {
  loop_->settings.epochs = epochs;
  loop_->settings.steps.reset();
}

void Trainer::set_steps(std::int64_t steps) { loop_->settings.steps = steps; }

void Trainer::set_provenance(Provenance provenance) { loop_->provenance = std::move(provenance); }

void Trainer::hold_writing(std::function<void()> prepare) {
  loop_->prepare_folder = std::move(prepare);
}

void Trainer::resume_from(const CheckpointSearch& search) { loop_->found_checkpoints = search; }

void Trainer::carry_on(std::int64_t epochs, const StateDict& optimizer_state) {
  loop_->carry_on(epochs, optimizer_state);
}

}  // namespace fovea
