#include "fovea/tasks/task_list.h"

#include "fovea/base/error.h"
#include "fovea/base/text.h"
#ifdef PORTED_classify
#include "fovea/tasks/classify/kind.h"
#endif
#ifdef PORTED_detect
#include "fovea/tasks/detect/kind.h"
#endif
#ifdef PORTED_diffusion
#include "fovea/tasks/diffusion/kind.h"
#endif
#ifdef PORTED_series
#include "fovea/tasks/series/kind.h"
#endif
#ifdef PORTED_superres
#include "fovea/tasks/superres/kind.h"
#endif

namespace fovea {

namespace {

std::vector<TaskEntry>& task_list() {
  static std::vector<TaskEntry> tasks = {
#ifdef PORTED_classify
classify::task_entry(),
#endif
 
#ifdef PORTED_series
series::task_entry(),
#endif

                                               
#ifdef PORTED_superres
superres::task_entry(),
#endif
 
#ifdef PORTED_detect
detect::task_entry(),
#endif

                                               
#ifdef PORTED_diffusion
diffusion::task_entry(),
#endif
};
  return tasks;
}

}  // namespace

const std::vector<TaskEntry>& all_tasks() { return task_list(); }

void add_task(TaskEntry task) { task_list().push_back(std::move(task)); }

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
