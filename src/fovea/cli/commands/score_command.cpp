#include "fovea/cli/commands.h"
#include "fovea/cli/task_choice.h"

namespace fovea {

Json score_command(Invocation& call) {
  OptionSet options;
  const ChosenTask task(named_task(call, Command::score, options), Command::score, options);
  const std::vector<std::string> arguments = task.parse(call, options, 3, 3);
  return task.commands->score(arguments[1], arguments[2]);
}

}  // namespace fovea
