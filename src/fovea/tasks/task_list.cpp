#include "fovea/tasks/task_list.h"

#include <algorithm>
#include <iterator>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/tasks/classify/kind.h"
#include "fovea/tasks/denoise/kind.h"
#include "fovea/tasks/detect/kind.h"
#include "fovea/tasks/diffusion/kind.h"
#include "fovea/tasks/segment/kind.h"
#include "fovea/tasks/series/kind.h"
#include "fovea/tasks/superres/kind.h"

namespace fovea {

namespace {

std::vector<TaskEntry>& task_list() {
  static std::vector<TaskEntry> tasks = {
      classify::task_entry(), series::task_entry(), segment::task_entry(),  superres::task_entry(),
      denoise::task_entry(),  detect::task_entry(), diffusion::task_entry()};
  return tasks;
}

}  // namespace

const std::vector<TaskEntry>& all_tasks() { return task_list(); }

void add_task(TaskEntry task) { task_list().push_back(std::move(task)); }

std::vector<Workload> all_workloads() {
  std::vector<Workload> workloads;
  for (const TaskEntry& task : all_tasks()) {
    std::ranges::copy(task.workloads, std::back_inserter(workloads));
  }
  return workloads;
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
