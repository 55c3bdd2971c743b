#include "fovea/base/error.h"
#include "fovea/base/options/config_file.h"
#include "fovea/cli/commands.h"
#include "fovea/cli/model_argument.h"
#include "fovea/cli/task_choice.h"
#include "fovea/train/processes.h"
#include "fovea/train/run_folder.h"
#include "fovea/workflow/run_config.h"

namespace fovea {
namespace {

// Sets the data options, the seed and the task's own options as the run had them.
void read_as_in_training(const Path& run, const ChosenTask& task, EvalRequest& request) {
  // A fold has its own split, and its parent's settings.
  const Path owner = is_run_folder(run) ? run : absolute_path(run).parent_path();
  if (!std::filesystem::exists(run / "split.csv") || !is_run_folder(owner)) {
    throw InputError("{}: --subset needs a run folder as MODEL, as that holds the split",
                     run.string());
  }
  configured_task(owner / "config.toml");
  OptionSet stored;
  task.commands->declare(Command::train, stored);
  declare_options(stored, request.data);
  stored.add("seed", request.seed, "");
  apply_config(owner / "config.toml", stored, every_option_name(task.entry));
  request.data.split = run / "split.csv";
}

}  // namespace

Json eval_command(Invocation& call) {
  expect_processes();
  EvalRequest request;
  ModelOptions model;
  std::string subset;
  OptionSet options;
  options.heading("Data");
  options.add("subset", subset, "Score that part of the run's own data")
      .choices({"val", "test", "train"});
  declare_reading_options(options, request.data);
  declare_options(options, model, request);

  const std::string name = leading_argument(call, Command::eval, options);
  const ChosenTask task(task_of_model(call, Command::eval, options), Command::eval, options);
  if (call.has_flag("subset") && !call.wants_help()) {
    read_as_in_training(name, task, request);
  }
  const std::vector<std::string> arguments = task.parse(call, options, 1, 2);
  if (call.has_flag("subset") == (arguments.size() == 2)) {
    call.refuse("give either DATA or --subset");
  }
  if (arguments.size() == 2) {
    request.data.data = arguments[1];
  } else {
    request.subset = parse_subset(subset);
  }
  request.options = &options;
  load_models(name, task.entry, model, "eval", request);
  return task.commands->eval(request);
}

}  // namespace fovea
