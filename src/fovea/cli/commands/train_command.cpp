#include <fmt/chrono.h>
#include <fmt/format.h>

#include <ctime>

#include "fovea/base/error.h"
#include "fovea/base/log.h"
#include "fovea/base/process_group.h"
#include "fovea/base/text.h"
#include "fovea/cli/commands.h"
#include "fovea/cli/task_choice.h"
#include "fovea/tasks/task_list.h"
#include "fovea/train/processes.h"
#include "fovea/train/run_folder.h"
#include "fovea/workflow/run_config.h"

namespace fovea {
namespace {

std::string local_time_text() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  ::localtime_r(&now, &local);
  return fmt::format("{:%Y%m%d-%H%M%S}", local);
}

// Empty if there is still work to do.
std::optional<Json> take_up_run(const std::string& task, TrainOptions& train, OptionSet& options) {
  const Path run = absolute_path(train.out);
  if (const std::string stored = configured_task(run / "config.toml"); stored != task) {
    throw InputError("{}: the run is one of {}, not {}", run.string(), stored, task);
  }
  const bool is_longer = apply_run_config(run, options, train);
  std::optional<Json> result = is_longer ? std::nullopt : read_run_result(run);
  if (result) {
    log_info(fmt::format("{}: the run is already finished; a greater --{} trains on", run.string(),
                         train.settings.steps ? "steps" : "epochs"));
    (*result)["resumed_from"] = (*result)["steps"];
    // The folder may have been moved.
    (*result)["run"] = run.string();
    if (result->contains("model")) {
      (*result)["model"] = (run / "best.safetensors").string();
    }
  }
  return result;
}

Json start_or_resume(const ChosenTask& task, TrainOptions& train, OptionSet& options) {
  const bool has_threads = options.given(train.machine.threads);
  const bool takes_up = train.resume && is_run_folder(train.out);
  const std::optional<Json> finished =
      takes_up ? take_up_run(task.entry.name, train, options) : std::nullopt;
  if (finished) {
    train.processes.processes = 1;
  }
  join_processes(train.processes, train.machine, "train " + task.entry.name);
  if (holds_at_first_process(finished.has_value())) {
    return finished.value_or(Json::object());
  }
  if (takes_up && !has_threads && configured_processes(train.out) != process_count()) {
    // The run's count was a share of the cores for another number of processes.
    train.machine.threads.reset();
  }
  log_to_file("started: " + local_time_text());
  TrainingSession session(task.entry.name, train, options);
  try {
    return task.commands->train(session);
  } catch (const Stopped& stop) {
    session.report_early_end(stop);
    throw Stopped(stop.signal(), fmt::format("{}. To carry on:\n  fovea resume {}", stop.what(),
                                             shell_quoted(train.out.string())));
  } catch (const std::exception& failure) {
    session.report_early_end(failure);
    throw;
  }
}

// People have had the warnings in short, and `fovea check` lists them all.
Json as_printed(Json result, const Invocation& call) {
  if (!call.wants_json()) {
    result.erase("findings");
  }
  return result;
}

}  // namespace

Json train_command(Invocation& call) {
  expect_processes();
  TrainOptions train;
  OptionSet shared;
  declare_options(shared, train);
  OptionSet options;
  const ChosenTask task(named_task(call, Command::train, shared), Command::train, options);
  declare_options(options, train);
  const std::vector<std::string> arguments = task.parse(call, options, 1, 2);

  if (arguments.size() > 1) {
    options.find("data")->assign({arguments[1]}, "DATA");
  }
  if (train.data.data.empty()) {
    call.refuse("DATA is missing");
  }
  if (call.has_flag("epochs")) {
    if (call.has_flag("steps")) {
      call.refuse("--epochs and --steps exclude each other");
    }
    train.settings.steps.reset();
    options.find("steps")->given = false;
  }
  if (train.out.empty()) {
    if (train.resume) {
      call.refuse("--resume needs --out, to find the run again");
    }
    train.out = Path("runs") / (task.entry.name + "-" + local_time_text());
  }
  return as_printed(start_or_resume(task, train, options), call);
}

Json resume_command(Invocation& call) {
  expect_processes();
  TrainOptions flags;
  OptionSet allowed;
  declare_length_options(allowed, flags.settings);
  declare_saving_options(allowed, flags.settings);
  declare_options(allowed, flags.machine);
  declare_options(allowed, flags.processes);
  const Path run = call.parse(allowed, 1, 1).front();
  if (!is_run_folder(run)) {
    throw InputError("{}: there is no run here to resume (no config.toml of a run)", run.string());
  }

  TrainOptions train{.processes = flags.processes, .out = run, .resume = true};
  OptionSet options;
  const ChosenTask task(find_task(configured_task(run / "config.toml")), Command::train, options);
  declare_options(options, train);
  for (const Option& flag : allowed.all()) {
    if (flag.given && flag.recorded) {
      options.find(flag.name)->assign(flag.values(), "--" + flag.name);
    }
  }
  return as_printed(start_or_resume(task, train, options), call);
}

}  // namespace fovea
