#include "fovea/cli/catalog.h"

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/tasks/task_list.h"

namespace fovea {
namespace {

HelpRequest ask_for_help(const CommandEntry& command, std::vector<std::string> words) {
  words.emplace_back("--help");
  Invocation call("", "", words);
  try {
    command.run(call);
  } catch (const HelpRequest& help) {
    return help;
  }
  throw Error("{} gave no help", command.name);
}

}  // namespace

CommandHelp describe_command(const CommandEntry& entry) {
  const HelpRequest shared = ask_for_help(entry, {});
  CommandHelp command{entry, shared.first_words, entry.arguments.starts_with("TASK"),
                      shared.options};
  for (const TaskEntry& task : command.names_task ? all_tasks() : std::vector<TaskEntry>()) {
    command.first_words.push_back(task.name);
    for (OptionHelp& option : ask_for_help(entry, {task.name}).options) {
      option.task = task.name;
      const auto same = std::ranges::find(shared.options, option.name, &OptionHelp::name);
      if (same == shared.options.end()) {
        command.options.push_back(std::move(option));
      } else if (same->default_text != option.default_text) {
        command.task_defaults.push_back(std::move(option));
      }
    }
  }
  std::ranges::stable_partition(command.options,
                                [](const OptionHelp& option) { return option.task.empty(); });
  return command;
}

std::vector<CommandHelp> describe_commands() {
  std::vector<CommandHelp> commands(all_commands().size());
  std::ranges::transform(all_commands(), commands.begin(), describe_command);
  return commands;
}

}  // namespace fovea
