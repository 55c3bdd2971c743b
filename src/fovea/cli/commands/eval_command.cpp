// The two commands that score: `eval` a model, and `score` files.
#include "fovea/base/error.h"
#include "fovea/base/options/config_file.h"
#include "fovea/cli/commands.h"
#include "fovea/cli/model_argument.h"
#include "fovea/cli/output.h"
#include "fovea/cli/scored_data.h"
#include "fovea/cli/task_choice.h"
#include "fovea/train/processes.h"
#include "fovea/workflow/commands.h"
#include "fovea/workflow/train/run_config.h"

namespace fovea {
Json eval_command(Invocation& call) {
  expect_processes();
  OptionSet options;
  Job job{.command = Command::eval, .options = &options};
  ModelOptions model;
  std::string subset;
  declare_scored_data_options(options, job, subset,
                              "Score that part of DATA, or without DATA of the run's own data");
  EvaluationFiles files;
  options.add("out", files.folder, "Also write the predictions and a report, into this folder")
      .placeholder("DIR")
      .transient();
  options.add("overwrite", files.overwrite, "Replace what an earlier --out wrote there")
      .transient();
  declare_options(options, job.scoring);
  declare_options(options, model, job);
  const std::string name = leading_argument(call, Command::eval, options);
  const ChosenTask task(task_of_model(call, Command::eval, options), Command::eval, options);

  // The run's options lie under the user's, so whether there is DATA must be known before parsing.
  const bool has_data = call.wants_help() || call.argument_count(options) > 1;
  if (!has_data && !call.has_flag("subset")) {
    call.refuse("give DATA, or --subset for a run's own data");
  }
  if (!has_data && owning_run(name).empty()) {
    throw InputError(
        "{}: --subset without DATA needs a run folder as MODEL, as that holds the split", name);
  }
  if (!has_data) {
    read_as_in_training(name, task, job);
  }
  const std::vector<std::string> run_exclusions = job.data.exclude;
  const std::vector<std::string> arguments = task.parse(call, options, 1, 2);
  if (has_data) {
    job.data.data = arguments[1];
  } else if (options.given(job.data.exclude)) {
    job.data.exclude.insert(job.data.exclude.end(), run_exclusions.begin(), run_exclusions.end());
  }
  if (!has_data && subset == "all") {
    call.refuse("--subset all needs DATA");
  }
  if (!files.folder.empty()) {
    require_new_output(files.folder, files.overwrite);
  }
  load_models(name, task.entry, model, "eval", job);
  files.task = &task.entry;
  return evaluate_models(*task.kind, job,
                         {subset.empty() ? "auto" : subset, has_data ? Path() : Path(name)}, files);
}

Json score_command(Invocation& call) {
  OptionSet options;
  Job job{.command = Command::score, .options = &options};
  TruthOptions truth;
  MachineSettings machine{.device = "cpu"};
  declare_truth_options(options, job, truth);
  declare_options(options, job.scoring);
  const ChosenTask task(named_task(call, Command::score, options), Command::score, options);
  const std::vector<std::string> arguments = task.parse(call, options, 3, 3);
  job.predictions = arguments[1];
  job.data.data = arguments[2];
  job.machine = set_up_machine(machine);
  return score_files(*task.kind, job, truth.subset.empty() ? "auto" : truth.subset, truth.partial);
}

}  // namespace fovea
