#include "fovea/data/study/counts.h"
#include "fovea/train/step/batch_room.h"
#include "fovea/workflow/commands.h"
#include "fovea/workflow/eval/scoring.h"
#include "fovea/workflow/train/preparation.h"

namespace fovea {
namespace {

void rehearse_start(TaskKind& kind, const Job& job, const TrainSettings& settings,
                    const PreparedRun& run) {
  const RunPart& part = run.parts.front();
  const Fit fit = run.fit_of(part);
  const std::unique_ptr<Task> task = make_part_task(kind, job, settings, fit, part.name);
  if (job.start) {
    kind.load_start(job, *task);
  }
  kind.scorer(job, run.study);
  if (takes_steps(settings)) {
    require_room_to_train(*task, settings, job.machine);
    const Trainer trainer(*task, settings, job.machine);
  }
}

}  // namespace

Json check_data(TaskKind& kind, TrainOptions& train, const OptionSet& options) {
  require_consistent_options(train);
  kind.imply_options(train, options);
  options.suggest(train.machine.cache_mb, 0);
  const Job job = training_job(train, options, set_up_machine(train.machine), train.init.file);
  PreparedRun run = split_data(kind, job, [](const std::string&) { return std::nullopt; });
  plan_run(kind, job, train.settings, run);
  unless_refused(run.study, [&] { rehearse_start(kind, job, train.settings, run); });

  const Indices all = run.study.all();
  Json result = {{"samples", kind.sample_count(run.study, all)},
                 {"groups", group_count(run.study, all)},
                 {"split", run.split_sizes()}};
  describe_study(result, run.study);
  return result;
}

}  // namespace fovea
