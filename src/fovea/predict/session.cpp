#include "fovea/predict/session.h"

#include <ATen/Parallel.h>

#include <mutex>

#include "fovea/base/allowance.h"
#include "fovea/nn/ops/kernel_choice.h"
#include "fovea/tasks/model_names.h"
#include "fovea/tasks/task_list.h"

namespace fovea::predict {
namespace {

Machine machine_for(const LoadOptions& options) {
  MachineSettings settings;
  OptionSet declared;
  declare_options(declared, settings);
  give(declared, "device", options.device);
  give(declared, "precision", options.precision);
  give(declared, "threads", options.threads);
  const int threads = settings.threads.value_or(default_threads());

  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  // These two hold for the whole process, which may be training too, so they stay as they are.
  settings.threads = at::get_num_threads();
  settings.kernels = nn::fast_kernels() ? "fast" : "reference";
  Machine machine = set_up_machine(settings);
  machine.threads = threads;
  machine.workers = 0;
  return machine;
}

}  // namespace

std::string task_of(const std::filesystem::path& model) {
  return with_public_errors([&] { return task_of_model(model.string()).name; });
}

Job open_models(const Path& model, const LoadOptions& options, const std::string& task) {
  Job job{.command = Command::predict};
  job.machine = machine_for(options);
  job.models = read_models(model.string(), options.with, find_task(task));
  return job;
}

}  // namespace fovea::predict
