#include "fovea/train/loop/training_loop.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "fovea/base/error.h"
#include "fovea/base/log/log.h"
#include "fovea/base/process.h"
#include "fovea/base/text/text.h"
#include "fovea/train/loop/stop.h"
#include "fovea/train/run/fingerprint.h"
#include "fovea/train/run/pruning.h"
#include "fovea/train/run/weights.h"

namespace fovea {
namespace {

const char* skip_cause_text(SkipCause cause) {
  if (cause == SkipCause::loss_too_large) {
    return "the loss is past --skip-above";
  }
  return cause == SkipCause::loss_not_finite ? "the loss is not finite"
                                             : "the gradient is not finite";
}

Metrics divided(const Metrics& sums, std::int64_t samples) {
  Metrics means;
  for (const auto& [name, sum] : sums) {
    means.set(name, sum / static_cast<double>(samples));
  }
  return means;
}

void warn_of_slow_ema(const TrainSettings& settings, std::int64_t steps) {
  const double start_share = std::pow(settings.ema, static_cast<double>(steps));
  if (start_share > 0.01) {
    log_warning(
        fmt::format("after {} steps the EMA is still {:.0f} % the starting weights; lower --ema or "
                    "add --ema-warmup",
                    steps, 100 * start_share));
  }
}

}  // namespace

TrainingLoop::TrainingLoop(Task& task, TrainSettings chosen, const Machine& machine, Path folder)
    : settings(std::move(chosen)),
      task_(task),
      machine_(machine),
      folder_(std::move(folder)),
      schedule_(settings.schedule),
      freezer_(task.network(), settings),
      stepper_(task, settings, machine),
      chooses_best_(chooses_best_epoch(settings)) {
  if (settings.batch_size < 1 || settings.accumulate < 1 || settings.validate_every < 1 ||
      settings.log_every < 1) {
    throw InputError(
        "batch_size, accumulate, validate_every and log_every must each be at least 1");
  }
  if (validation_data() == nullptr && (settings.average_best > 0 || settings.patience)) {
    throw InputError("{} needs validation data",
                     settings.patience ? "--patience" : "--average-best");
  }
  if (process_count() > 1) {
    require_same_data_everywhere(data_print(task));
  }
}

FitResult TrainingLoop::fit() {
  std::optional<StopSignals> signals;
  if (!folder_.empty()) {
    signals.emplace();
  }
  steps_per_epoch_ = plan_epoch(0).batches();
  restore();
  if (stepper_.ema && !stepper_.ema->warms_up()) {
    warn_of_slow_ema(settings, total_steps());
  }

  FitResult result{.resumed_from = state_.position.step};
  RunWriter writer(is_first_process() ? folder_ : Path(), task_, provenance);
  if (!prepare_folder) {
    writer.open(state_.position.step);
  }
  if (!is_long_enough(state_.position)) {
    task_.prepare_data();
  }
  const Timer timer;
  train(writer);
  choose_model(writer, result);
  if (writer.is_open()) {
    log_info(
        fmt::format("trained in {}; checkpoints held up the loop for {:.2f} s, and writing took "
                    "{:.2f} s of one core beside it",
                    format_duration(timer.seconds()), std::exchange(saving_seconds_, 0),
                    writer.busy_seconds()));
  }

  result.history = state_.history;
  result.skipped_steps = state_.skipped;
  result.stopped_early = !is_long_enough(state_.position);
  if (result.stopped_early) {
    log_info(fmt::format("stopped early: {} validations brought no new best",
                         state_.validations_since_best));
  }
  if (state_.skipped > 0) {
    log_warning(fmt::format("{} of {} steps were skipped; steps.csv marks them", state_.skipped,
                            state_.position.step));
  }
  return result;
}

void TrainingLoop::train(RunWriter& writer) {
  ProgressLine progress(settings.log_every, &meters, machine_.device);
  since_saved_.restart();
  try {
    while (state_.row_is_due || (!is_long_enough(state_.position) && !is_out_of_patience())) {
      throw_if_stop_requested();
      epoch_timer_.restart();
      const EpochPlan plan = plan_epoch(state_.position.epoch);
      train_epoch(plan, writer, progress);
      close_epoch(state_.batch >= plan.batches(), writer);
    }
  } catch (const Stopped& stop) {
    if (prepare_folder) {
      wait_for_all_processes();
      throw Stopped(stop.signal(),
                    fmt::format("{} before the first step; nothing was written", stop.what()));
    }
    save(writer);
    writer.wait();
    // A launcher may kill all once one has exited.
    wait_for_all_processes();
    throw Stopped(stop.signal(),
                  fmt::format("{}; saved at step {}", stop.what(), state_.position.step));
  }
}

void TrainingLoop::train_epoch(const EpochPlan& plan, RunWriter& writer, ProgressLine& progress) {
  const EpochSetup setup =
      hooks.set_up_epoch ? hooks.set_up_epoch(state_.position.epoch) : EpochSetup{};
  freezer_.start_training(setup.frozen);
  stepper_.optimizer.set_rate_factors(setup.rate_factors);

  std::int64_t end = plan.batches();
  if (settings.steps) {
    end = std::min(end, state_.batch + *settings.steps - state_.position.step);
  }
  const BatchPlan batches = plan.part(state_.batch, std::max(end, state_.batch));
  // What a hook makes of one sample may depend on any other.
  const bool loads_all = hooks.change_batch || hooks.change_sample_weights;
  Loader loader(task_.training_data(),
                loads_all ? batches : own_rows(batches, task_, settings.accumulate),
                machine_.workers, machine_.device);
  Timer timer;
  std::optional<BegunStep> running;
  const auto finish_running_step = [&] {
    if (!running) {
      return;
    }
    StepEvent event = finish_step(*running);
    running.reset();
    event.seconds = timer.restart();
    if (prepare_folder && event.skipped == SkipCause::none) {
      start_writing(writer);
    }
    writer.add_step(event);
    progress.show(event);
    if (hooks.on_step) {
      hooks.on_step(event);
    }
    count_skipped_step(event);
  };

  Timer waiting;
  while (std::optional<Batch> batch = next_batch(loader, writer, finish_running_step)) {
    const double waiting_seconds = waiting.seconds();
    BegunStep begun = begin_step(*batch, plan.batches());
    begun.event.waiting_seconds = waiting_seconds;
    finish_running_step();
    running = std::move(begun);

    if (!machine_.runs_ahead) {
      finish_running_step();
    }
    const auto [stops, is_due] = agree_on_pause(
        (settings.checkpoint_every && state_.position.step % *settings.checkpoint_every == 0) ||
        since_saved_.seconds() > 60 * settings.checkpoint_minutes);
    // A GPU keeps one step queued, except where the state must be whole.
    if (stops || is_due || state_.batch >= end) {
      finish_running_step();
    }
    if (stops) {
      throw_if_stop_requested();
    }
    if (is_due && state_.batch < end && state_.skipped_in_a_row == 0) {
      save(writer);
      timer.restart();
    }
    waiting.restart();
  }
}

TrainingLoop::BegunStep TrainingLoop::begin_step(Batch& batch, std::int64_t epoch_batches) {
  const Position position = state_.position;
  // Hooks that draw from PyTorch's generator resume exactly too.
  at::manual_seed(batch.draws.front().batch_key.bits());
  task_.prepare_batch(batch);
  if (hooks.change_batch) {
    hooks.change_batch(batch, position);
  }
  if (hooks.change_sample_weights) {
    batch.fields.set(kWeightField, hooks.change_sample_weights(batch.weights(), position));
  }
  if (hooks.change_parameters) {
    const at::NoGradGuard no_gradients;
    hooks.change_parameters(task_.network(), position);
  }

  // Where epochs differ in length, each is stretched to the first one's.
  const double schedule_step = settings.steps
                                   ? static_cast<double>(position.step)
                                   : static_cast<double>(position.epoch * steps_per_epoch_) +
                                         (static_cast<double>(state_.batch * steps_per_epoch_) /
                                          static_cast<double>(epoch_batches));
  const double factor = schedule_.factor(schedule_step, total_steps(), position.epoch);
  const double loss_limit = settings.skip_above && state_.previous_epoch_loss > 0
                                ? *settings.skip_above * state_.previous_epoch_loss
                                : Stepper::kNoLimit;
  PendingStep pending = stepper_.begin(batch, factor, loss_limit);

  ++state_.position.step;
  ++state_.batch;
  state_.row_is_due = true;
  state_.last_lr = settings.optimizer.lr * factor;
  return {.event = {.epoch = position.epoch + 1,
                    .step = state_.position.step,
                    .total_steps = total_steps(),
                    .samples = whole_size(batch),
                    .lr = state_.last_lr},
          .pending = std::move(pending)};
}

StepEvent TrainingLoop::finish_step(BegunStep& step) {
  const StepResult result = stepper_.finish(step.pending);
  StepEvent event = step.event;
  if (result.skipped == SkipCause::none) {
    state_.epoch_loss.add(result.loss);
    add_sums(state_.epoch_sums, result.running_sums);
    state_.epoch_samples += event.samples;
  }
  event.loss = result.loss.means();
  event.running = divided(result.running_sums, event.samples);
  event.skipped = result.skipped;
  return event;
}

void TrainingLoop::start_writing(RunWriter& writer) {
  std::exchange(prepare_folder, nullptr)();
  if (!found_checkpoints && !folder_.empty() && is_first_process()) {
    require_same_data(data_print(task_), folder_);
  }
  writer.open(0);
}

void TrainingLoop::count_skipped_step(const StepEvent& event) {
  if (event.skipped == SkipCause::none) {
    state_.skipped_in_a_row = 0;
    return;
  }
  ++state_.skipped;
  // fp16 finds its loss scale by overflowing, which is no fault while the scale can still fall.
  if (machine_.precision == at::kHalf && event.skipped == SkipCause::gradient_not_finite &&
      stepper_.loss_scale.scale >= 1) {
    return;
  }
  if (++state_.skipped_in_a_row == 1) {
    log_warning(fmt::format("step {} is skipped: {}", event.step, skip_cause_text(event.skipped)));
  }
  if (state_.skipped_in_a_row >= settings.max_skipped) {
    throw Error(
        "gave up at step {} after {} skipped steps in a row: {}. Try a lower --lr, --clip-norm 1 "
        "or --precision fp32, "
        "and look at the data with `fovea check`. What was saved before these steps is untouched",
        event.step, state_.skipped_in_a_row, skip_cause_text(event.skipped));
  }
}

void TrainingLoop::close_epoch(bool is_whole, RunWriter& writer) {
  EpochRecord record{.epoch = state_.position.epoch + 1,
                     .step = state_.position.step,
                     .lr = state_.last_lr,
                     .train = state_.epoch_loss.means()};
  add_sums(record.train, divided(state_.epoch_sums, state_.epoch_samples));
  const Position next = {.epoch = state_.position.epoch + (is_whole ? 1 : 0), .step = record.step};
  if (is_long_enough(next) || record.epoch % settings.validate_every == 0) {
    try {
      validate_epoch(record);
    } catch (const Stopped&) {
      throw;
    } catch (const std::exception&) {
      save_steps_taken(writer);
      throw;
    }
  }

  // A signal can end the validation, so the state changes only from here on.
  const bool is_best = keep_model(record, writer);
  state_.history.push_back(record);
  state_.position = next;
  state_.row_is_due = false;
  if (is_whole) {
    if (state_.epoch_samples > 0) {
      state_.previous_epoch_loss = state_.epoch_loss.loss();
    }
    state_.batch = 0;
    state_.epoch_loss = {};
    state_.epoch_sums = {};
    state_.epoch_samples = 0;
  }

  if (is_whole && settings.keep_every && record.epoch % *settings.keep_every == 0) {
    writer.queue_model(fmt::format("{}/epoch-{}.safetensors", kEpochModelsFolder, record.epoch),
                       chooser_weights());
  }
  writer.queue_history(state_.history);
  // Weights that give no finite loss must not push out the last good checkpoint.
  if (state_.skipped_in_a_row == 0) {
    save(writer);
  } else {
    writer.start();
  }
  log_epoch(record, is_best, epoch_timer_.seconds());
  if (hooks.on_epoch) {
    hooks.on_epoch(record);
  }
}

EpochPlan TrainingLoop::plan_epoch(std::int64_t epoch) const {
  const Key key = Key(settings.seed).with("epoch").with(epoch);
  std::vector<std::int64_t> order = hooks.choose_indices
                                        ? hooks.choose_indices(epoch, key.with("order"))
                                        : task_.epoch_order(epoch, key.with("order"));
  return {std::move(order), epoch, key, settings.batch_size, settings.drop_last};
}

std::int64_t TrainingLoop::total_steps() const {
  return settings.steps.value_or(settings.epochs * steps_per_epoch_);
}

bool TrainingLoop::is_long_enough(Position position) const {
  return settings.steps ? position.step >= *settings.steps : position.epoch >= settings.epochs;
}

bool TrainingLoop::is_out_of_patience() const {
  return settings.patience && state_.validations_since_best >= *settings.patience;
}

}  // namespace fovea
