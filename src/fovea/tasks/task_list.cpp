#include "fovea/tasks/task_list.h"

#include "fovea/base/error.h"
#include "fovea/base/text.h"
#include "fovea/tasks/classify/commands.h"
#include "fovea/tasks/detect/commands.h"
#include "fovea/tasks/diffusion/commands.h"
#include "fovea/tasks/series/commands.h"
#include "fovea/tasks/superres/entry.h"

namespace fovea {

const std::vector<TaskEntry>& all_tasks() {
  static const std::vector<TaskEntry> tasks = {classify::task_entry(), series::task_entry(),
                                               superres::task_entry(), detect::task_entry(),
                                               diffusion::task_entry()};
  return tasks;
}

const TaskEntry& find_task(const std::string& name) {
  std::vector<std::string> names;
  for (const TaskEntry& task : all_tasks()) {
    if (task.name == name) {
      return task;
    }
    names.push_back(task.name);
  }
  throw InputError("task '{}' is not one of {}{}", name, join(names, ", "),
                   suggestion(name, names));
}

}  // namespace fovea
