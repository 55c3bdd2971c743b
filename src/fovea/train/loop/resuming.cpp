#include <ATen/ATen.h>

#include <exception>
#include <utility>

#include "fovea/base/error.h"
#include "fovea/base/log/log.h"
#include "fovea/base/process_group.h"
#include "fovea/train/loop/training_loop.h"
#include "fovea/train/parallel/sharing.h"
#include "fovea/train/run/fingerprint.h"
#include "fovea/train/run/weights.h"

namespace fovea {
namespace {

// The settings that give a checkpoint's state its meaning.
Json binding_settings(const TrainSettings& settings, bool chooses_best) {
  return {{"batch-size", settings.batch_size},
          {"drop-last", settings.drop_last},
          {"seed", settings.seed},
          {"optimizer", settings.optimizer.name},
          {"ema", settings.ema > 0},
          {"choose-with", settings.choose_with},
          {"choose", chooses_best ? "best" : "last"}};
}

void require_same_settings(const Json& stored, const Json& present, const Path& folder) {
  for (const auto& item : stored.items()) {
    if (present.at(item.key()) != item.value()) {
      throw InputError("{}: the checkpoint has {} = {}, which cannot change to {} within a run",
                       folder.string(), item.key(), item.value().dump(),
                       present.at(item.key()).dump());
    }
  }
}

// Only rank 0 needs to see the run folder.
std::optional<Checkpoint> checkpoint_from_first_process(std::optional<Checkpoint> own) {
  Parcel parcel;
  if (own) {
    parcel = parcel_of(own->tensors);
    parcel.notes = own->state;
  }
  parcel = parcel_from_first_process(std::move(parcel));
  if (is_first_process() || parcel.notes.is_null()) {
    return own;
  }
  return Checkpoint{std::move(parcel.notes),
                    {parcel.tensors.begin(), parcel.tensors.end()},
                    "rank 0's checkpoint"};
}

bool holds_at_any_process(bool own) {
  if (process_group() == nullptr) {
    return own;
  }
  const at::Tensor votes = at::tensor({own ? 1 : 0});
  process_group()->sum(votes);
  return votes.item<bool>();
}

}  // namespace

void TrainingLoop::save(RunWriter& writer) {
  if (!writer.is_open()) {
    writer.start();
    return;
  }
  const Timer timer;
  // One copy of the state at a time.
  writer.wait();
  Checkpoint checkpoint;
  checkpoint.state = {{"settings", binding_settings(settings, chooses_best_)},
                      {"loss_scale", stepper_.loss_scale.scale},
                      {"loss_scale_good_steps", stepper_.loss_scale.good_steps}};
  store_run_state(state_, checkpoint);
  put_prefix(checkpoint.tensors, "network/", copy_to_cpu(state_of(task_.network())));
  put_prefix(checkpoint.tensors, "optimizer/", copy_to_cpu(stepper_.optimizer.state()));
  if (stepper_.ema) {
    checkpoint.state["ema_updates"] = stepper_.ema->updates();
    checkpoint.state["ema_warmup"] = stepper_.ema->warms_up();
    put_prefix(checkpoint.tensors, "ema/", copy_to_cpu(stepper_.ema->weights()));
  }
  writer.queue_checkpoint(state_.position.step, std::move(checkpoint));
  writer.start();
  since_saved_.restart();
  saving_seconds_ += timer.seconds();
}

void TrainingLoop::save_steps_taken(RunWriter& writer) {
  // Weights that give no finite loss must not push out the last good checkpoint.
  if (!writer.is_open() || !state_.row_is_due || state_.skipped_in_a_row > 0) {
    return;
  }
  try {
    save(writer);
    writer.wait();
    log_info(fmt::format("saved at step {}; the run can resume once the cause below is mended",
                         state_.position.step));
  } catch (const std::exception& failure) {
    log_warning(fmt::format("the last steps could not be saved: {}", failure.what()));
  }
}

std::optional<Batch> TrainingLoop::next_batch(Loader& loader, RunWriter& writer,
                                              const std::function<void()>& settle) {
  std::optional<Batch> batch;
  std::exception_ptr failure;
  try {
    batch = loader.next();
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  if (!holds_at_any_process(failure != nullptr)) {
    return batch;
  }
  settle();
  save_steps_taken(writer);
  // The first failure that is reported ends every process.
  wait_for_all_processes();
  if (failure) {
    std::rethrow_exception(failure);
  }
  // This ends with the failure of the process that had one.
  wait_for_all_processes();
  throw Error("another process could not load its data");
}

void TrainingLoop::restore_weights(const Checkpoint& checkpoint) {
  const Json& json = checkpoint.state;
  // Format version 1 always chose the best epoch, and warmed an EMA up only on request.
  Json stored = json.at("settings");
  stored["choose"] = stored.value("choose", "best");
  if (settings.choose == "auto" && settings.average_best == 0) {
    chooses_best_ = stored["choose"] == "best";
  }
  require_same_settings(stored, binding_settings(settings, chooses_best_), folder_);
  load_strict(task_.network(), take_prefix(checkpoint.tensors, "network/"),
              checkpoint_folder(folder_).string());
  stepper_.optimizer.load_state(take_prefix(checkpoint.tensors, "optimizer/"));
  if (stepper_.ema) {
    stepper_.ema->load(take_prefix(checkpoint.tensors, "ema/"),
                       stored_count(checkpoint, json, "ema_updates"));
    stepper_.ema->set_warmup(settings.ema_warmup.value_or(json.value("ema_warmup", false)));
  }
  stepper_.loss_scale = {.scale = json.at("loss_scale"),
                         .good_steps = stored_count(checkpoint, json, "loss_scale_good_steps")};
}

void TrainingLoop::restore() {
  assign_weights(state_of(task_.network()), std::exchange(live_weights_, {}));
  if (is_restored_) {
    return;
  }
  if (!found_checkpoints && !prepare_folder && !folder_.empty() && is_first_process()) {
    require_same_data(data_print(task_), folder_);
    found_checkpoints = search_checkpoints(checkpoint_folder(folder_));
  }
  if (const std::optional<Checkpoint> checkpoint = checkpoint_from_first_process(
          read_checkpoint(found_checkpoints.value_or(CheckpointSearch())))) {
    try {
      restore_weights(*checkpoint);
    } catch (const Json::exception& failure) {
      fail_on_state(*checkpoint, failure.what());
    }
    state_ = load_run_state(*checkpoint);
    log_info(fmt::format("resuming from step {}", state_.position.step));
  } else {
    copy_from_first_process(state_of(task_.network()));
    copy_from_first_process(stepper_.ema ? stepper_.ema->weights() : StateDict());
  }
  is_restored_ = true;
}

void TrainingLoop::carry_on(std::int64_t epochs, const StateDict& optimizer_state) {
  stepper_.optimizer.load_state(optimizer_state);
  state_.position = {.epoch = epochs, .step = epochs * plan_epoch(0).batches()};
}

}  // namespace fovea
