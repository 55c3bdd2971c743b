#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "fovea/base/error.h"
#include "fovea/base/log/log.h"
#include "fovea/base/text/text.h"
#include "fovea/nn/batch_norm.h"
#include "fovea/train/loop/training_loop.h"
#include "fovea/train/parallel/sharing.h"
#include "fovea/train/run/pruning.h"
#include "fovea/train/run/weights.h"

namespace fovea {
namespace {

// More batches than this no longer change the statistics.
constexpr std::int64_t kMostStatisticsBatches = 500;

std::int64_t largest_micro_batch(const TrainSettings& settings) {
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

[[noreturn]] void fail_to_choose(std::string_view cause) {
  throw Error(
      "{}, so there is no model to choose. Try a lower --lr or --clip-norm 1, and look at the data "
      "with `fovea check`",
      cause);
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
  Evaluation evaluation = evaluate(
      task_, *validation_data(), machine_,
      task_.validation_batch_size(per_process(largest_micro_batch(settings))), settings.seed);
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
  const auto validate_as = [&](bool chooses) {
    Evaluation evaluation = validate();
    Metrics metrics = evaluation.metrics;
    if (chooses) {
      latest_validation_ = {.step = record.step, .evaluation = std::move(evaluation)};
    }
    return metrics;
  };
  record.validation = validate_as(!ema_chooses());
  if (stepper_.ema) {
    const BorrowedWeights averaged(task_.network(), stepper_.ema->weights());
    record.ema_validation = validate_as(ema_chooses());
  }
}

Evaluation TrainingLoop::validation_at(std::int64_t step) {
  // Only once, as a later fit() may have other hooks.
  std::optional<Validated> known = std::exchange(latest_validation_, std::nullopt);
  return known && known->step == step ? std::move(known->evaluation) : validate();
}

// Not the buffers, where a mask may hold infinities on purpose.
bool TrainingLoop::has_finite_parameters(const StateDict& weights) const {
  return std::ranges::all_of(task_.network().named_parameters(), [&](const auto& item) {
    return !item.value().defined() || weights.at(item.key()).isfinite().all().template item<bool>();
  });
}

bool TrainingLoop::keep_model(const EpochRecord& record, RunWriter& writer) {
  const bool validates = validation_data() != nullptr;
  const Metrics& metrics = ema_chooses() ? record.ema_validation : record.validation;
  if (validates && metrics.empty()) {
    return false;
  }
  const bool is_best = validates && keep_if_among_best(record, metrics);
  if (validates && chooses_best_) {
    if (is_best) {
      writer.queue_model(kBestModelName, state_.best.front().weights);
    }
    return is_best;
  }
  // Weights that give no finite loss must not push out the last good model.
  const bool is_sound = validates ? std::isfinite(metrics["loss"]) : state_.skipped_in_a_row == 0;
  if (is_sound && writer.is_open()) {
    if (const StateDict weights = chooser_weights(); has_finite_parameters(weights)) {
      writer.queue_model(kBestModelName, weights);
    }
  }
  return false;
}

bool TrainingLoop::keep_if_among_best(const EpochRecord& record, const Metrics& metrics) {
  const std::size_t places = std::max(1, settings.average_best);
  const std::size_t rank =
      std::isfinite(metrics["loss"]) ? candidate_rank(state_.best, metrics, task_.goal()) : places;
  state_.validations_since_best = rank == 0 ? 0 : state_.validations_since_best + 1;
  if (rank < places) {
    state_.best.resize(std::min(state_.best.size(), places - 1));
    state_.best.insert(state_.best.begin() + static_cast<std::ptrdiff_t>(rank),
                       {.epoch = record.epoch,
                        .metrics = metrics,
                        .weights = chooses_best_ ? chooser_weights() : StateDict()});
  }
  if (rank == 0 && chooses_best_ && stepper_.ema && !ema_chooses()) {
    state_.best_ema = copy_to_cpu(stepper_.ema->weights());
  }
  return rank == 0;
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
        largest_micro_batch(settings), true);
    freezer_.start_training(hooks.set_up_epoch
                                ? hooks.set_up_epoch(state_.history.back().epoch - 1).frozen
                                : std::vector<std::string>());
    reestimate_batch_norm(task_, plan.part(0, std::min(plan.batches(), kMostStatisticsBatches)),
                          machine_);
  }
  return copy_to_cpu(network);
}

StateDict TrainingLoop::choose_last(FitResult& result) {
  StateDict chosen = chooser_weights();
  if (!has_finite_parameters(chosen)) {
    fail_to_choose("the last weights are not finite");
  }
  assign_weights(state_of(task_.network()), chosen);
  if (validation_data() != nullptr) {
    result.validation = validation_at(state_.position.step);
    if (!std::isfinite(result.validation.metrics["loss"])) {
      fail_to_choose("the validation loss is not finite");
    }
  } else if (std::isnan(state_.history.back().train["loss"])) {
    fail_to_choose("the training loss is not finite");
  }
  result.chosen_epoch = state_.history.back().epoch;
  result.chosen = ema_chooses() ? "the EMA at the last epoch" : "the last epoch";
  return chosen;
}

StateDict TrainingLoop::choose_best(RunWriter& writer, FitResult& result) {
  if (state_.best.empty()) {
    fail_to_choose("the validation loss is not finite");
  }
  const Candidate& best = state_.best.front();
  if (settings.average_best > 0) {
    StateDict average = average_of_best();
    writer.queue_model(kAverageModelName, average);
    Evaluation averaged = validate();
    const bool wins = std::isfinite(averaged.metrics["loss"]) &&
                      compare_scores(averaged.metrics, best.metrics, task_.goal()) >= 0;
    std::vector<std::int64_t> epochs(state_.best.size());
    std::ranges::transform(state_.best, epochs.begin(), &Candidate::epoch);
    std::ranges::sort(epochs);
    const std::string name = fmt::format("average of epochs {}", fmt::join(epochs, ", "));
    log_info(fmt::format("{}: {}; it {} epoch {}", name, to_text(averaged.metrics),
                         wins ? "wins over" : "loses to", best.epoch));
    if (wins) {
      result.validation = std::move(averaged);
      result.chosen = "the " + name;
      return average;
    }
  }
  assign_weights(state_of(task_.network()), best.weights);
  // By its first row, as an epoch that --steps cut short may have got a second one since.
  const auto row = std::ranges::find(state_.history, best.epoch, &EpochRecord::epoch);
  result.validation = row == state_.history.end() ? validate() : validation_at(row->step);
  result.chosen_epoch = best.epoch;
  result.chosen = fmt::format("{}epoch {}", ema_chooses() ? "the EMA at " : "", best.epoch);
  return best.weights;
}

void TrainingLoop::choose_model(RunWriter& writer, FitResult& result) {
  if (state_.history.empty()) {
    throw InputError(
        "there is nothing to train: the run starts at epoch {}, so it needs a greater length",
        state_.position.epoch + 1);
  }
  writer.wait();
  if (prepare_folder) {
    fail_to_choose("every step was skipped");
  }
  const bool takes_best = chooses_best_ && validation_data() != nullptr;
  live_weights_ = copy_to_cpu(state_of(task_.network()));
  const StateDict chosen = takes_best ? choose_best(writer, result) : choose_last(result);
  task_.network().eval();
  result.optimistic = takes_best || settings.patience;
  // An average has had its line, and reports take the last word of this one for an epoch.
  if (result.chosen_epoch > 0) {
    log_info("chose " + result.chosen);
  }

  writer.queue_history(state_.history);
  writer.queue_model(kLastModelName, live_weights_);
  if (stepper_.ema && takes_best) {
    writer.queue_model(kEmaModelName,
                       ema_chooses() ? state_.best.front().weights : state_.best_ema);
  } else if (stepper_.ema) {
    writer.queue_model(kEmaModelName, copy_to_cpu(stepper_.ema->weights()));
  }
  writer.queue_model(kBestModelName, chosen);
  writer.queue_pruning();
  writer.start();
  writer.wait();
}

}  // namespace fovea
