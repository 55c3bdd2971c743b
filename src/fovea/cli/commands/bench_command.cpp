#include "fovea/base/error.h"
#include "fovea/base/process.h"
#include "fovea/base/text/text.h"
#include "fovea/base/timer.h"
#include "fovea/cli/commands.h"
#include "fovea/kernels/conv/convolution.h"
#include "fovea/kernels/conv/meter.h"
#include "fovea/kernels/instruction_set.h"
#include "fovea/tasks/task_list.h"
#include "fovea/train/device/gpu_facts.h"
#include "fovea/train/loop/epoch_plan.h"
#include "fovea/train/loop/stop.h"
#include "fovea/train/meters.h"
#include "fovea/train/parallel/sharing.h"
#include "fovea/train/processes.h"
#include "fovea/train/run/weights.h"
#include "fovea/train/step/stepper.h"
#include "fovea/workflow/train/run_config.h"

namespace fovea {
namespace {

constexpr int kWarmUpSteps = 2;
// A GPU also records the step, and its clocks take a moment to rise.
constexpr int kGpuWarmUpSteps = 20;

struct BenchOptions {
  int steps = 5;
  bool predict = false;
  bool products = false;
};

double median_milliseconds(int steps, const Machine& machine, const std::function<void()>& step) {
  const int warm_up = machine.device.is_cpu() ? kWarmUpSteps : kGpuWarmUpSteps;
  Meter times(steps);
  for (int index = 0; index < warm_up + steps; ++index) {
    const Timer timer;
    step();
    times.add(1000 * timer.seconds());
  }
  return times.median();
}

Json time_workload(const Workload& workload, const BenchOptions& bench, const Machine& machine) {
  const std::unique_ptr<Task> task = workload.make_task();
  copy_from_first_process(state_of(task->network()));
  task->network().to(machine.device);
  task->network().train(!bench.predict);
  const EpochPlan plan(task->epoch_order(0, Key(0)), 0, Key(0), workload.batch_size, true);
  const Batch batch =
      Loader(task->training_data(), plan.part(0, 1), 0, machine.device).next().value_or(Batch());

  double step_ms = 0;
  const double written_before = bytes_written();
  if (bench.predict) {
    const Batch own = own_micro_batches(batch, 1).front().batch;
    step_ms = median_milliseconds(bench.steps, machine, [&] {
      wait_for_all_processes();
      const at::NoGradGuard no_gradients;
      const Autocast autocast(machine);
      task->forward(own).begin()->second.cpu();
    });
  } else {
    const TrainSettings settings{.batch_size = workload.batch_size};
    Stepper stepper(*task, settings, machine);
    // As in training, a GPU has one step queued while the one before is read.
    std::optional<PendingStep> running;
    step_ms = median_milliseconds(bench.steps, machine, [&] {
      std::optional<PendingStep> oldest = stepper.begin(batch, 1);
      if (machine.runs_ahead) {
        std::swap(oldest, running);
      }
      agree_on_pause(false);
      // A skipped step leaves out the optimiser. Only fp16 skips by design, to find its scale.
      if (oldest && stepper.finish(*oldest).skipped != SkipCause::none &&
          machine.precision != at::kHalf) {
        throw Error("{}: a step was not finite, so its time means nothing", workload.name);
      }
    });
  }
  Json result = {
      {"workload", workload.name},
      {"step_ms", step_ms},
      {"peak_mb", machine.device.is_cpu() ? peak_memory_mb() : peak_reserved_mb(machine.device)},
      {"samples_per_second", 1000 * static_cast<double>(batch.size()) / step_ms},
      {"machine", describe(machine)}};
  if constexpr (kernels::kBuilt) {
    if (bench.products && kernels::product_flops() > 0) {
      result["product_gflop"] =
          static_cast<double>(kernels::product_flops()) / 1e9 / (kWarmUpSteps + bench.steps);
      result["peak_gflops"] = kernels::measure_peak_gflops(kernels::conv_steps(machine.arithmetic));
    }
  }
  if (process_count() > 1) {
    result["processes"] = process_count();
  }
  // Gloo sends by write(), and nothing else writes here. NCCL goes past it.
  if (process_count() > 1 && machine.device.is_cpu()) {
    result["sent_bytes_per_step"] =
        json_number(std::round((bytes_written() - written_before) / (kWarmUpSteps + bench.steps)));
  }
  return result;
}

}  // namespace

Json bench_command(Invocation& call) {
  expect_processes();
  const std::vector<Workload> workloads = all_workloads();
  std::vector<std::string> names(workloads.size());
  std::ranges::transform(workloads, names.begin(), &Workload::name);
  BenchOptions bench;
  MachineSettings machine;
  OptionSet options;
  options.add("steps", bench.steps, "Timed steps, after two to warm up (20 on a GPU)")
      .range(1, 1e6);
  options.add("predict", bench.predict, "Time the forward pass of prediction instead");
  options.add("products", bench.products,
              "Add the GFLOP of a step's products in the CPU kernels, and the peak rate");
  declare_options(options, machine);
  ProcessSettings processes{.processes = 1};
  declare_options(options, processes);
  call.details = fmt::format("WORKLOAD is one of {}; the first by default.\n", join(names, ", "));
  call.first_words = names;
  const std::vector<std::string> arguments = call.parse(options, 0, 1);

  const std::string name = arguments.empty() ? names.at(0) : arguments.front();
  const auto found = std::ranges::find(workloads, name, &Workload::name);
  if (found == workloads.end()) {
    throw InputError("workload '{}' is not one of {}{}", name, join(names, ", "),
                     suggestion(name, names));
  }
  join_processes(processes, machine, "bench " + name);
  require_same_options(options);
  return time_workload(*found, bench, set_up_machine(own_share(machine)));
}

}  // namespace fovea
