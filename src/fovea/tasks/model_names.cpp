#include "fovea/tasks/model_names.h"

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/tasks/task_list.h"
#include "fovea/workflow/train/run_files.h"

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
  const std::string task = read_model_info(model_folders(name).front()).task;
  if (task == kCustomTask) {
    throw InputError(
        "{}: the network is your own, and only your code has it; load the weights into that", name);
  }
  if (std::ranges::find(all_tasks(), task, &TaskEntry::name) == all_tasks().end()) {
    throw InputError("{}: the model is of the task '{}', which this program does not have", name,
                     task);
  }
  return find_task(task);
}

std::vector<ModelFile> read_models(const std::string& name, const std::vector<Path>& with,
                                   const TaskEntry& task) {
  std::vector<ModelFile> models;
  std::vector<Path> paths = with;
  if (is_builtin_model(task, name)) {
    models.push_back({.info = {.task = task.name, .architecture = {{"name", name}}}, .path = name});
  } else {
    paths.insert(paths.begin(), name);
  }
  for (const Path& path : paths) {
    for (const Path& member : model_folders(path)) {
      const std::string found = models.emplace_back(read_model(member)).info.task;
      if (found != task.name && models.size() == 1) {
        throw InputError("{}: found a model of {}; expected one of {}", name, found, task.name);
      }
      if (found != task.name) {
        throw InputError("{}: a model of {} cannot join an ensemble of {}", path.string(), found,
                         task.name);
      }
      if (const auto& classes = models.back().info.classes;
          classes != models.front().info.classes) {
        throw InputError(
            "{}: its classes are {}, unlike those of {}: {}; an ensemble needs the same in all",
            member.string(), join_first(classes, 12), models.front().path.string(),
            join_first(models.front().info.classes, 12));
      }
    }
  }
  return models;
}

}  // namespace fovea
