#include "fovea/cli/model_argument.h"

#include <algorithm>
#include <cstdint>

#include "fovea/base/error.h"
#include "fovea/cli/help.h"
#include "fovea/cli/task_choice.h"
#include "fovea/tasks/task_list.h"

namespace fovea {
namespace {

bool is_builtin_model(const TaskEntry& task, const std::string& name) {
  return std::ranges::find(task.builtin_models, name) != task.builtin_models.end();
}

}  // namespace

void declare_options(OptionSet& options, ModelOptions& model, ModelRequest& request) {
  options.heading("Model");
  options.add("with", model.with, "Another model, which joins an ensemble").placeholder("MODEL");
  options.add("batch-size", request.batch_size, "Samples per forward pass")
      .range(1, 1e6)
      .default_is("suits the task");
  options.add("seed", request.seed, "Every random draw follows from it").range(0, 9e15);
  declare_options(options, model.machine);
}

const TaskEntry& task_of_model(Invocation& call, Command command, OptionSet& options) {
  const std::string name = leading_argument(call, command, options);
  if (name.empty()) {
    for (const TaskEntry& task : all_tasks()) {
      OptionSet own;
      const ChosenTask declared(task, command, own);
      for (const std::string& option : own.names()) {
        own.find(option)->heading = "For " + task.name;
      }
      call.details += options_help(own);
    }
    call.parse(options, 1, SIZE_MAX);
  }
  for (const TaskEntry& task : all_tasks()) {
    if (is_builtin_model(task, name)) {
      return task;
    }
  }
  const std::string task = read_model_info(name).task;
  if (std::ranges::find(all_tasks(), task, &TaskEntry::name) == all_tasks().end()) {
    throw InputError("{}: the model is of the task '{}', which this program does not have", name,
                     task);
  }
  return find_task(task);
}

void load_models(const std::string& name, const TaskEntry& task, const ModelOptions& model,
                 ModelRequest& request) {
  request.machine = set_up_machine(model.machine);
  if (is_builtin_model(task, name)) {
    request.models.push_back(
        {.info = {.task = task.name, .architecture = {{"name", name}}}, .path = name});
  } else {
    request.models.push_back(read_model(name));
    request.run = std::filesystem::is_directory(name) ? Path(name) : Path();
  }
  for (const Path& path : model.with) {
    request.models.push_back(read_model(path));
    if (request.models.back().info.task != task.name) {
      throw InputError("{}: a model of {} cannot join an ensemble of {}", path.string(),
                       request.models.back().info.task, task.name);
    }
  }
}

}  // namespace fovea
