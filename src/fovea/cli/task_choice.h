#pragma once

#include <memory>
#include <string>
#include <vector>

#include "fovea/cli/invocation.h"
#include "fovea/workflow/task_kind.h"

namespace fovea {

/// The task of one call, with its own options declared.
class ChosenTask {
 public:
  ChosenTask(const TaskEntry& chosen, Command command, OptionSet& options);

  /// Invocation::parse(), passing over the keys of `--config` that are for other commands, so that
  /// one recipe serves them all. A file for another task is refused.
  std::vector<std::string> parse(Invocation& call, OptionSet& options, std::size_t least,
                                 std::size_t most) const;

  const TaskEntry& entry;
  std::unique_ptr<TaskKind> kind;
};

/// The first argument, found before the task and so its options are known. `options` are the
/// command's own.
std::string leading_argument(const Invocation& call, Command command, const OptionSet& options);

/// The task that the first argument names. Without one, this shows the help or refuses the call.
const TaskEntry& named_task(Invocation& call, Command command, OptionSet& options);

/// The names of the task's options for every command, and of those that all tasks share.
std::vector<std::string> every_option_name(const TaskEntry& task);

std::string tasks_help();

}  // namespace fovea
