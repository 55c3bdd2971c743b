#include <algorithm>
#include <cmath>

#include "fovea/base/error.h"
#include "fovea/base/log.h"
#include "fovea/base/text.h"
#include "fovea/nn/batch_norm.h"
#include "fovea/train/loop/training_loop.h"
#include "fovea/train/parallel/sharing.h"
#include "fovea/train/run/weights.h"

namespace fovea {
namespace {

constexpr const char* kBestModelName = "best.safetensors";
constexpr const char* kEmaModelName = "ema.safetensors";
constexpr const char* kAverageModelName = "average.safetensors";
// More batches than this no longer change the statistics.
constexpr std::int64_t kMostStatisticsBatches = 500;

std::int64_t largest_piece(const TrainSettings& settings) {
  return (settings.batch_size + settings.accumulate - 1) / settings.accumulate;
}

// Statistics that are not synchronised drift apart, and the model is rank 0's.
void take_buffers_of_first_process(const torch::nn::Module& network) {
  StateDict buffers;
  for (const auto& item : network.named_buffers()) {
    if (item.value().defined()) {
      buffers[item.key()] = item.value();
    }
  }
  copy_from_first_process(buffers);
}

}  // namespace

const Dataset* TrainingLoop::validation_data() const {
  const Dataset* data = task_.validation_data();
  return data != nullptr && data->size() > 0 ? data : nullptr;
}

bool TrainingLoop::ema_chooses() const { return stepper_.ema && settings.choose_with == "ema"; }

StateDict TrainingLoop::chooser_weights() {
  return copy_to_cpu(stepper_.ema && ema_chooses() ? stepper_.ema->weights()
                                                   : state_of(task_.network()));
}

Evaluation TrainingLoop::validate() {
  take_buffers_of_first_process(task_.network());
  Evaluation evaluation =
      evaluate(task_, *validation_data(), machine_,
               task_.validation_batch_size(per_process(largest_piece(settings))), settings.seed);
  if (hooks.add_metrics) {
    hooks.add_metrics(evaluation.rows, evaluation.metrics);
  }
  // All must decide alike, also where their processors round differently.
  evaluation.metrics =
      metrics_from_json(parcel_from_first_process({.notes = to_json(evaluation.metrics)}).notes);
  return evaluation;
}

void TrainingLoop::validate_epoch(EpochRecord& record) {
  if (validation_data() == nullptr) {
    return;
  }
  record.validation = validate().metrics;
  if (stepper_.ema) {
    const BorrowedWeights averaged(task_.network(), stepper_.ema->weights());
    record.ema_validation = validate().metrics;
  }
}

bool TrainingLoop::keep_if_among_best(const EpochRecord& record, RunWriter& writer) {
  if (validation_data() == nullptr && state_.skipped_in_a_row == 0 && writer.is_on()) {
    writer.queue_model(kBestModelName, chooser_weights());
  }
  const Metrics& metrics = ema_chooses() ? record.ema_validation : record.validation;
  if (metrics.empty()) {
    return false;
  }
  const std::size_t places = std::max(1, settings.average_best);
  const std::size_t rank =
      std::isfinite(metrics["loss"]) ? candidate_rank(state_.best, metrics, task_.goal()) : places;
  state_.validations_since_best = rank == 0 ? 0 : state_.validations_since_best + 1;
  if (rank < places) {
    state_.best.resize(std::min(state_.best.size(), places - 1));
    state_.best.insert(state_.best.begin() + static_cast<std::ptrdiff_t>(rank),
                       {.epoch = record.epoch, .metrics = metrics, .weights = chooser_weights()});
  }
  if (rank != 0) {
    return false;
  }
  writer.queue_model(kBestModelName, state_.best.front().weights);
  if (stepper_.ema && !ema_chooses()) {
    state_.best_ema = copy_to_cpu(stepper_.ema->weights());
  }
  return true;
}

StateDict TrainingLoop::average_of_best() {
  std::vector<StateDict> models;
  models.reserve(state_.best.size());
  for (const Candidate& candidate : state_.best) {
    models.push_back(candidate.weights);
  }
  const StateDict network = state_of(task_.network());
  assign_weights(network, mean_weights(models));
  if (nn::has_batch_norm(task_.network())) {
    // A short last batch would count as much as a whole one.
    const Key key = Key(settings.seed).with("statistics");
    const EpochPlan plan(
        hooks.choose_indices ? hooks.choose_indices(0, key) : task_.epoch_order(0, key), 0, key,
        largest_piece(settings), true);
    freezer_.start_training(hooks.set_up_epoch
                                ? hooks.set_up_epoch(state_.history.back().epoch - 1).frozen
                                : std::vector<std::string>());
    reestimate_batch_norm(task_, plan.part(0, std::min(plan.batches(), kMostStatisticsBatches)),
                          machine_);
  }
  return copy_to_cpu(network);
}

void TrainingLoop::choose_model(RunWriter& writer, FitResult& result) {
  const bool validates = validation_data() != nullptr;
  if (state_.history.empty()) {
    throw InputError(
        "there is nothing to train: the run starts at epoch {}, so it needs a greater length",
        state_.position.epoch + 1);
  }
  if (validates ? state_.best.empty() : std::isnan(state_.history.back().train["loss"])) {
    writer.wait();
    throw Error(
        "the {} loss is not finite, so there is no model to choose. Try a lower --lr or "
        "--clip-norm 1, "
        "and look at the data with `fovea check`",
        validates ? "validation" : "training");
  }
  const StateDict network = state_of(task_.network());
  live_weights_ = copy_to_cpu(network);
  StateDict chosen = validates ? state_.best.front().weights : chooser_weights();
  result.chosen_epoch = validates ? state_.best.front().epoch : state_.history.back().epoch;

  writer.queue_history(state_.history);
  writer.queue_model("last.safetensors", live_weights_);
  if (stepper_.ema) {
    const StateDict live_choice =
        validates ? state_.best_ema : copy_to_cpu(stepper_.ema->weights());
    writer.queue_model(kEmaModelName, ema_chooses() ? chosen : live_choice);
  }
  if (settings.average_best > 0) {
    const StateDict average = average_of_best();
    writer.queue_model(kAverageModelName, average);
    const Evaluation averaged = validate();
    const bool wins =
        std::isfinite(averaged.metrics["loss"]) &&
        compare_scores(averaged.metrics, state_.best.front().metrics, task_.goal()) >= 0;
    std::vector<std::string> epochs;
    for (const Candidate& candidate : state_.best) {
      epochs.push_back(std::to_string(candidate.epoch));
    }
    log_info(fmt::format("average of epochs {}: {}; it {} epoch {}", join(epochs, ", "),
                         to_text(averaged.metrics), wins ? "wins over" : "loses to",
                         result.chosen_epoch));
    if (wins) {
      chosen = average;
      result.chosen_epoch = 0;
      result.validation = averaged;
    }
  }
  writer.queue_model(kBestModelName, chosen);
  writer.start();

  assign_weights(network, chosen);
  task_.network().eval();
  if (validates && result.chosen_epoch > 0) {
    log_info(
        fmt::format("chose {}epoch {}", ema_chooses() ? "the EMA at " : "", result.chosen_epoch));
    result.validation = validate();
  }
  writer.wait();
}

}  // namespace fovea
