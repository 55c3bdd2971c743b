#include "fovea/cli/task_choice.h"

#include <cstdint>

#include "fovea/base/error.h"
#include "fovea/cli/help.h"
#include "fovea/tasks/task_list.h"
#include "fovea/workflow/train/run_config.h"

namespace fovea {

ChosenTask::ChosenTask(const TaskEntry& chosen, Command command, OptionSet& options)
    : entry(chosen), kind(chosen.make_kind()) {
  options.heading("For " + entry.name);
  kind->declare(command, options);
}

std::vector<std::string> ChosenTask::parse(Invocation& call, OptionSet& options, std::size_t least,
                                           std::size_t most) const {
  call.details += "\n" + help_row(entry.name, entry.summary) + help_row("DATA", entry.data_help);
  const auto require_own_config = [&] {
    const std::string task = call.config().empty() ? "" : configured_task(call.config());
    if (!task.empty() && task != entry.name) {
      throw InputError("{}: the file is for the task {}, not {}", call.config().string(), task,
                       entry.name);
    }
  };
  std::vector<std::string> arguments;
  try {
    arguments = call.parse(options, least, most, every_option_name(entry));
  } catch (const InputError&) {
    // That is the cause of its unknown keys.
    require_own_config();
    throw;
  }
  require_own_config();
  if (!call.config().empty()) {
    follow_moved_run(call.config(), options);
  }
  return arguments;
}

std::string leading_argument(const Invocation& call, Command command, const OptionSet& options) {
  std::set<std::string> switches;
  const auto add_switches = [&](const OptionSet& set) {
    for (const Option& option : set.all()) {
      if (option.is_switch()) {
        switches.insert(option.name);
      }
    }
  };
  add_switches(options);
  for (const TaskEntry& task : all_tasks()) {
    OptionSet own;
    const ChosenTask declared(task, command, own);
    add_switches(own);
  }
  return call.first_argument(switches);
}

const TaskEntry& named_task(Invocation& call, Command command, OptionSet& options) {
  const std::string name = leading_argument(call, command, options);
  if (name.empty()) {
    call.details = tasks_help() + "\nName the task before --help to see its own options too.\n";
    call.parse(options, 1, SIZE_MAX);
  }
  return find_task(name);
}

std::vector<std::string> every_option_name(const TaskEntry& task) {
  std::vector<std::string> names = kConfigHeaderKeys;
  names.emplace_back("partial");
  const auto add_names = [&](const OptionSet& set) {
    const std::vector<std::string> more = set.names();
    names.insert(names.end(), more.begin(), more.end());
  };
  TrainOptions train;
  OptionSet shared;
  declare_options(shared, train);
  add_names(shared);
  for (const Command command :
       {Command::train, Command::eval, Command::predict, Command::score, Command::import_weights}) {
    OptionSet own;
    const ChosenTask declared(task, command, own);
    add_names(own);
  }
  return names;
}

std::string tasks_help() {
  std::string text = "\nTasks:\n";
  for (const TaskEntry& task : all_tasks()) {
    text += help_row(task.name, task.summary);
  }
  return text;
}

}  // namespace fovea
