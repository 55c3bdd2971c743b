// Every command with every option, asked of the commands themselves.
#pragma once

#include <string>
#include <vector>

#include "fovea/cli/commands.h"

namespace fovea {

struct CommandHelp {
  CommandEntry entry;
  /// What the first argument may be, where it is not a file.
  std::vector<std::string> first_words;
  /// Whether that argument is a TASK, which chooses among the tasks' options.
  bool names_task = false;
  /// Those of every task, then each task's own.
  std::vector<OptionHelp> options;
  /// The shared options again, for each task that gives one a default of its own.
  std::vector<OptionHelp> task_defaults;
};

CommandHelp describe_command(const CommandEntry& entry);
std::vector<CommandHelp> describe_commands();

}  // namespace fovea
