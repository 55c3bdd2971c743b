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

const std::vector<TaskEntry>& all_tasks() {
  static const std::vector<TaskEntry> tasks = {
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
