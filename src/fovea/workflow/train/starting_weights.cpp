#include "fovea/workflow/train/starting_weights.h"

#include "fovea/base/error.h"
#include "fovea/base/json/json_reader.h"
#include "fovea/base/log/log.h"
#include "fovea/base/process_group.h"
#include "fovea/train/parallel/sharing.h"
#include "fovea/train/run/run_state.h"
#include "fovea/weights/pytorch/weights.h"
#include "fovea/workflow/train/pytorch_state.h"
#include "fovea/workflow/train/run_files.h"

namespace fovea {

void load_starting_weights(TaskKind& kind, const Job& job, Task& task) {
  // The trainer hands them on, so only one process downloads.
  if (job.init.pretrained && is_first_process()) {
    kind.load_pretrained(job, task);
  }
  if (job.start) {
    kind.load_start(job, task);
  }
}

void carry_on_from_pytorch(const InitOptions& init, const OptimizerSettings& optimizer, Task& task,
                           Trainer& trainer) {
  const std::string source = init.file.string();
  const WeightFile file = read_weights(init.file);
  const StateDict state = pytorch_optimizer_state(file, task.network(), optimizer, source);
  const std::optional<std::int64_t> epochs =
      init.finished_epochs ? init.finished_epochs : pytorch_finished_epochs(file);
  if (!epochs) {
    throw InputError("{}: the file holds no `epoch`; give --finished-epochs", source);
  }
  log_info(fmt::format("{}: carrying on after {} epochs (--finished-epochs corrects that)", source,
                       *epochs));
  trainer.carry_on(*epochs, state);
}

Metrics starting_scores(const Job& job, const TrainSettings& settings, Task& task) {
  const Dataset* data = task.validation_data();
  if (!job.start || data == nullptr || data->size() == 0) {
    return {};
  }
  const std::int64_t micro_batch =
      (settings.batch_size + settings.accumulate - 1) / settings.accumulate;
  return evaluate(task, *data, job.machine, task.validation_batch_size(per_process(micro_batch)),
                  settings.seed)
      .metrics;
}

void write_starting_scores(const Path& folder, const Metrics& scores) {
  if (!scores.empty()) {
    write_file(folder / kStartingScoresName, json_text(to_json(scores)) + '\n');
  }
}

std::optional<Finding> loss_against_start(const Path& folder, const FitResult& result,
                                          const Goal& goal) {
  const Path path = folder / kStartingScoresName;
  const Json stored = std::filesystem::exists(path) ? parse_json_or_null(read_file(path)) : Json();
  if (!stored.is_object()) {
    return std::nullopt;
  }
  const Metrics start = metrics_from_json(stored);
  for (const EpochRecord& epoch : result.history) {
    for (const Metrics& scores : {epoch.validation, epoch.ema_validation}) {
      if (!scores.empty() && compare_scores(start, scores, goal) <= 0) {
        return std::nullopt;
      }
    }
  }
  return Finding{
      FindingKind::no_gain, Severity::warning,
      fmt::format("the starting weights beat every later epoch on the validation data: {} "
                  "{:.5g} against {:.5g} for this model. Keep them, or try a lower --lr",
                  goal.metric, start[goal.metric], result.validation.metrics[goal.metric])};
}

}  // namespace fovea
