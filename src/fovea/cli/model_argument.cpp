#include "fovea/cli/model_argument.h"

#include <algorithm>
#include <cstdint>
#include <iterator>

#include "fovea/base/files/checksum.h"
#include "fovea/base/process_group.h"
#include "fovea/cli/task_choice.h"
#include "fovea/tasks/model_names.h"
#include "fovea/tasks/task_list.h"
#include "fovea/train/processes.h"
#include "fovea/workflow/train/run_config.h"

namespace fovea {
namespace {

void require_same_models(const std::vector<ModelFile>& models) {
  std::map<std::string, std::string> checksums;
  for (std::size_t index = 0; index < models.size() && process_count() > 1; ++index) {
    const Path& path = models[index].path;
    checksums[fmt::format("model {}'s checksum", index + 1)] =
        std::filesystem::is_regular_file(path) ? checksum_text(file_checksum(path)) : "";
  }
  require_same_everywhere("models", checksums);
}

}  // namespace

void declare_options(OptionSet& options, ModelOptions& model, Job& job) {
  options.heading("Model");
  options.add("with", model.with, "Another model, which joins an ensemble")
      .placeholder("MODEL")
      .common();
  options.add("batch-size", job.batch_size, "Samples per forward pass")
      .range(1, 1e6)
      .default_is("suits the task");
  options.add("seed", job.seed, "Every random draw follows from it").range(0, 9e15);
  declare_options(options, model.machine);
  declare_options(options, model.processes);
}

const TaskEntry& task_of_model(Invocation& call, Command command, OptionSet& options) {
  const std::string name = leading_argument(call, command, options);
  if (name.empty()) {
    for (const TaskEntry& task : all_tasks()) {
      OptionSet own;
      const ChosenTask declared(task, command, own);
      std::ranges::move(describe_options(own, task.name), std::back_inserter(call.task_options));
    }
    call.parse(options, 1, SIZE_MAX);
  }
  return task_of_model(name);
}

void load_models(const std::string& name, const TaskEntry& task, const ModelOptions& model,
                 const std::string& command, Job& job) {
  join_processes(model.processes, model.machine, command + " " + task.name);
  require_same_options(*job.options);
  job.machine = set_up_machine(own_share(model.machine));
  job.models = read_models(name, model.with, task);
  require_same_models(job.models);
}

}  // namespace fovea
