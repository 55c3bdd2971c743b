#include <fmt/format.h>

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/log/log.h"
#include "fovea/base/process_group.h"
#include "fovea/base/text/text.h"
#include "fovea/cli/commands.h"
#include "fovea/cli/task_choice.h"
#include "fovea/tasks/task_list.h"
#include "fovea/train/processes.h"
#include "fovea/train/run_folder.h"
#include "fovea/workflow/train/run_config.h"
#include "fovea/workflow/train/run_files.h"

namespace fovea {
namespace {

/// What its task has added to the run in `folder`, if there is one.
std::vector<std::string> task_files_in(const Path& folder) {
  const std::string name = is_run_folder(folder) ? configured_task(folder / "config.toml") : "";
  const auto task = std::ranges::find(all_tasks(), name, &TaskEntry::name);
  return task == all_tasks().end() ? std::vector<std::string>() : task->run_files;
}

// Empty if there is still work to do.
std::optional<Json> take_up_run(const ChosenTask& task, TrainOptions& train, OptionSet& options) {
  const Path run = absolute_path(train.out);
  require_run_of_task(run, task.entry.name);
  const bool is_longer = apply_run_config(run, options, train, task.kind.get());
  std::optional<Json> result = is_longer ? std::nullopt : read_run_result(run);
  if (result) {
    log_info(fmt::format("{}: the run is already finished; a greater --{} trains on", run.string(),
                         train.settings.steps ? "steps" : "epochs"));
    (*result)["resumed_from"] = (*result)["steps"];
    // The folder may have been moved.
    (*result)["run"] = run.string();
    (*result)["model"] = (train.data.folds ? run : run / "best.safetensors").string();
  }
  return result;
}

void train_earlier_stage(const std::vector<std::string>& words);

/// An earlier stage runs in the processes of the run that needs it.
Json start_or_resume(const ChosenTask& task, TrainOptions& train, OptionSet& options,
                     bool is_earlier_stage = false) {
  const bool has_threads = options.given(train.machine.threads);
  const bool takes_up = train.resume && is_run_folder(train.out);
  const std::optional<Json> finished = takes_up ? take_up_run(task, train, options) : std::nullopt;
  if (finished) {
    train.processes.processes = 1;
  }
  if (!is_earlier_stage) {
    join_processes(train.processes, train.machine, "train " + task.entry.name);
  }
  if (holds_at_first_process(finished.has_value())) {
    return finished.value_or(Json::object());
  }
  if (takes_up && !has_threads) {
    forget_other_share_of_cores(train);
  }
  log_to_file("started: " + local_time_text());
  require_consistent_options(train);
  if (const std::vector<std::string> words = task.kind->earlier_stage(train, options);
      !words.empty()) {
    train_earlier_stage(words);
  }
  const bool replaces = train.overwrite && !train.out.empty();
  RunSession session(task.entry.name, train, options,
                     replaces ? task_files_in(train.out) : std::vector<std::string>());
  try {
    return train_run(*task.kind, train, options, session);
  } catch (const Stopped& stop) {
    session.report_early_end(stop);
    if (is_earlier_stage) {
      throw Stopped(stop.signal(), fmt::format("{}. The same command carries on", stop.what()));
    }
    if (!session.has_written() && !session.continues()) {
      throw;
    }
    throw Stopped(stop.signal(), fmt::format("{}. To carry on:\n  fovea resume {}", stop.what(),
                                             shell_quoted(train.out.string())));
  } catch (const std::exception& failure) {
    session.report_early_end(failure);
    throw;
  }
}

void parse_training_call(Invocation& call, const ChosenTask& task, OptionSet& options,
                         TrainOptions& train) {
  apply_task_defaults(options, *task.kind);
  const std::vector<std::string> arguments = task.parse(call, options, 1, 2);

  if (arguments.size() > 1) {
    if (call.has_flag("data") && absolute_path(train.data.data) != absolute_path(arguments[1])) {
      call.refuse(fmt::format("DATA is {}, but --data is {}; give one of them", arguments[1],
                              train.data.data.string()));
    }
    options.find("data")->assign({arguments[1]}, "DATA");
  }
  if (train.data.data.empty()) {
    call.refuse("DATA is missing");
  }
  std::vector<std::string> lengths = {"minutes", "epochs", "steps"};
  std::erase_if(lengths, [&](const std::string& name) { return !call.has_flag(name); });
  if (lengths.size() > 1) {
    call.refuse(fmt::format("--{} and --{} exclude each other", lengths[0], lengths[1]));
  }
  // A flag outweighs a file's length in another unit.
  if (call.has_flag("epochs") || call.has_flag("minutes")) {
    train.settings.steps.reset();
    options.find("steps")->given = false;
    options.find("epochs")->given = call.has_flag("epochs");
  }
}

void train_earlier_stage(const std::vector<std::string>& words) {
  Invocation call("train", "", words);
  TrainOptions train;
  OptionSet options;
  const ChosenTask task(find_task(words.front()), Command::train, options);
  declare_options(options, train);
  parse_training_call(call, task, options, train);
  log_info(fmt::format("first, {} into {}", task.entry.name, train.out.string()));
  start_or_resume(task, train, options, true);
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
  parse_training_call(call, task, options, train);
  if (train.out.empty() && train.resume) {
    call.refuse("--resume needs --out, to find the run again");
  }
  return start_or_resume(task, train, options);
}

Json check_command(Invocation& call) {
  TrainOptions train;
  OptionSet shared;
  declare_check_options(shared, train);
  OptionSet options;
  const ChosenTask task(named_task(call, Command::train, shared), Command::train, options);
  declare_check_options(options, train);
  parse_training_call(call, task, options, train);
  // Nothing can be checked of a later stage before the earlier one is trained.
  if (const std::vector<std::string> words = task.kind->earlier_stage(train, options);
      !words.empty()) {
    Invocation earlier("check", "", words);
    Json result = check_command(earlier);
    call.exit_status = earlier.exit_status;
    return result;
  }
  Json result = check_data(*task.kind, train, options);
  call.exit_status = has_errors(findings_from_json(result["findings"])) ? 2 : 0;
  return result;
}

Json resume_command(Invocation& call) {
  expect_processes();
  TrainOptions flags;
  OptionSet allowed;
  declare_length_options(allowed, flags.settings);
  allowed.find("epochs")->default_is("the run's");
  allowed.find("steps")->default_is("the run's");
  declare_saving_options(allowed, flags.settings);
  declare_encoding_option(allowed, flags.data);
  declare_options(allowed, flags.machine);
  declare_options(allowed, flags.processes);
  const Path run = call.parse(allowed, 1, 1).front();
  if (!is_run_folder(run)) {
    throw InputError("{}: there is no run here to resume (no config.toml of a run)", run.string());
  }

  if (configured_task(run / "config.toml") == kCustomTask) {
    throw InputError("{}: this run is one of fovea.fit(); the same call carries it on",
                     run.string());
  }
  TrainOptions train{.processes = flags.processes, .out = run, .resume = true};
  OptionSet options;
  const ChosenTask task(find_task(configured_task(run / "config.toml")), Command::train, options);
  declare_options(options, train);
  apply_task_defaults(options, *task.kind);
  for (const Option& flag : allowed.all()) {
    if (flag.given && flag.recorded) {
      options.find(flag.name)->assign(flag.values(), "--" + flag.name);
    }
  }
  return start_or_resume(task, train, options);
}

}  // namespace fovea
