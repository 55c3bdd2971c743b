#include <algorithm>

#include "fovea/base/log.h"
#include "fovea/cli/commands.h"
#include "fovea/cli/task_choice.h"

namespace fovea {

Json check_command(Invocation& call) {
  CheckRequest request;
  MachineSettings machine;
  OptionSet options;
  declare_options(options, request.data);
  declare_options(options, machine);
  const ChosenTask task(named_task(call, Command::check, options), Command::check, options);
  const std::vector<std::string> arguments = task.parse(call, options, 1, 2);
  if (arguments.size() > 1) {
    request.data.data = arguments[1];
  }
  if (request.data.data.empty()) {
    call.refuse("DATA is missing");
  }
  request.machine = set_up_machine(machine);

  const Audit audit = task.commands->check(request);
  const auto errors = std::ranges::count(audit.findings, Severity::error, &Finding::severity);
  log_info(fmt::format("errors: {}, warnings: {}", errors, std::ssize(audit.findings) - errors));
  call.exit_status = errors > 0 ? 2 : 0;
  return {{"samples", audit.samples}, {"findings", to_json(audit.findings)}};
}

}  // namespace fovea
