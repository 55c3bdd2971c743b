#pragma once

#include <string>
#include <vector>

#include "fovea/cli/invocation.h"
#include "fovea/workflow/task_kind.h"

namespace fovea {

/// The options that `eval` and `predict` share.
struct ModelOptions {
  std::vector<Path> with;
  MachineSettings machine;
  ProcessSettings processes;
};

void declare_options(OptionSet& options, ModelOptions& model, Job& job);

/// The task of the MODEL that is the first argument. Without one, this shows the help, with every
/// task's options, or refuses the call.
const TaskEntry& task_of_model(Invocation& call, Command command, OptionSet& options);

/// Reads MODEL and each `--with` into `job`, joins the other processes and sets up the
/// machine. `job.options` must be set.
void load_models(const std::string& name, const TaskEntry& task, const ModelOptions& model,
                 const std::string& command, Job& job);

}  // namespace fovea
