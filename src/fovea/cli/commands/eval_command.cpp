// The two commands that score: `eval` a model, and `score` files.
#include "fovea/base/error.h"
#include "fovea/base/options/config_file.h"
#include "fovea/cli/commands.h"
#include "fovea/cli/model_argument.h"
#include "fovea/cli/task_choice.h"
#include "fovea/train/processes.h"
#include "fovea/workflow/commands.h"
#include "fovea/workflow/train/run_config.h"

namespace fovea {
namespace {

void declare_scored_data_options(OptionSet& options, Job& job, std::string& subset,
                                 const char* subset_help) {
  options.heading("Data");
  options.add("subset", subset, subset_help)
      .choices({"val", "test", "train", "all"})
      .default_is("of data with a split: test, else val")
      .transient()
      .common();
  declare_reading_options(options, job.data);
  declare_case_options(options, job.data);
  declare_resamples_option(options, job.resamples);
}

/// Sets the data options, the seed and the task's own options as the run had them.
void read_as_in_training(const Path& run, const ChosenTask& task, Job& job) {
  const Path config = owning_run(run) / "config.toml";
  configured_format(config);
  OptionSet stored;
  task.kind->declare(Command::train, stored);
  declare_options(stored, job.data);
  declare_resamples_option(stored, job.resamples);
  stored.add("seed", job.seed, "");
  apply_config(config, stored, every_option_name(task.entry));
  follow_moved_run(config, stored);
  job.data.keep_leaks = job.data.keep_leaks || configured_format(config) == 1;
  job.reads_like_its_run = true;
}

}  // namespace

Json eval_command(Invocation& call) {
  expect_processes();
  OptionSet options;
  Job job{.command = Command::eval, .options = &options};
  ModelOptions model;
  std::string subset;
  declare_scored_data_options(options, job, subset,
                              "Score that part of DATA, or without DATA of the run's own data");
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
  load_models(name, task.entry, model, "eval", job);
  return evaluate_models(*task.kind, job, subset.empty() ? "auto" : subset,
                         has_data ? Path() : Path(name));
}

Json score_command(Invocation& call) {
  OptionSet options;
  Job job{.command = Command::score, .options = &options};
  std::string subset;
  bool partial = false;
  MachineSettings machine{.device = "cpu"};
  declare_scored_data_options(options, job, subset, "Score that part of TRUTH");
  options.add("partial", partial, "Score just the samples that have a prediction").common();
  options.add("seed", job.seed, "Seeds the bootstrap").range(0, 9e15);
  const ChosenTask task(named_task(call, Command::score, options), Command::score, options);
  const std::vector<std::string> arguments = task.parse(call, options, 3, 3);
  job.predictions = arguments[1];
  job.data.data = arguments[2];
  job.machine = set_up_machine(machine);
  return score_files(*task.kind, job, subset.empty() ? "auto" : subset, partial);
}

}  // namespace fovea
