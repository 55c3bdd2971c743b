#include "fovea/tasks/model_names.h"

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/tasks/task_list.h"

namespace fovea {
namespace {

bool is_builtin_model(const TaskEntry& task, const std::string& name) {
  return std::ranges::find(task.builtin_models, name) != task.builtin_models.end();
}

}  // namespace

const TaskEntry& task_of_model(const std::string& name) {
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

void read_models(const std::string& name, const std::vector<Path>& with, const TaskEntry& task,
                 ModelRequest& request) {
  if (is_builtin_model(task, name)) {
    request.models.push_back(
        {.info = {.task = task.name, .architecture = {{"name", name}}}, .path = name});
  } else {
    request.models.push_back(read_model(name));
    request.run = std::filesystem::is_directory(name) ? Path(name) : Path();
  }
  if (request.models.back().info.task != task.name) {
    throw InputError("{}: found a model of {}; expected one of {}", name,
                     request.models.back().info.task, task.name);
  }
  for (const Path& path : with) {
    request.models.push_back(read_model(path));
    if (request.models.back().info.task != task.name) {
      throw InputError("{}: a model of {} cannot join an ensemble of {}", path.string(),
                       request.models.back().info.task, task.name);
    }
  }
}

}  // namespace fovea
