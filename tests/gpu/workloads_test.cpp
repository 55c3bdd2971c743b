// The real networks on a GPU.
#include <c10/util/ScopeExit.h>

#include "fovea/nn/layers/dropout.h"
#include "fovea/nn/ops/spatial/resize.h"
#include "fovea/tasks/task_list.h"
#include "fovea/train/loop/epoch_plan.h"
#include "fovea/train/run/weights.h"
#include "fovea/train/step/stepper.h"
#include "support/gpu.h"

#if __has_include("fovea_has_cuda.h")
#include <c10/cuda/CUDAFunctions.h>
#endif

namespace fovea {
namespace {

void forbid_waiting_for_the_gpu([[maybe_unused]] bool forbidden) {
#if __has_include("fovea_has_cuda.h")
  c10::cuda::warning_state().set_sync_debug_mode(forbidden ? c10::cuda::SyncDebugMode::L_ERROR
                                                           : c10::cuda::SyncDebugMode::L_DISABLED);
#endif
}

struct WorkloadSteps {
  std::vector<double> losses;
  StateDict weights;
  std::size_t cuda_graphs = 0;
};

/// From the fourth step on, any wait for the GPU inside a step throws.
WorkloadSteps workload_steps(const Workload& workload, const Machine& machine, int steps) {
  at::manual_seed(1);
  const std::unique_ptr<Task> task = workload.make_task();
  task->network().to(machine.device);
  const TrainSettings settings{
      .optimizer = {.name = "sgd", .lr = 1e-4}, .clip_norm = 1, .ema = 0.9};
  Stepper stepper(*task, settings, machine);
  WorkloadSteps result;
  for (int step = 0; step < steps; ++step) {
    const Key key(step);
    const EpochPlan plan(task->epoch_order(step, key), step, key,
                         std::min<std::int64_t>(4, workload.batch_size), true);
    const Batch batch =
        Loader(task->training_data(), plan.part(0, 1), 0, machine.device).next().value_or(Batch());
    const auto allow = c10::make_scope_exit([] { forbid_waiting_for_the_gpu(false); });
    forbid_waiting_for_the_gpu(step >= 3);
    PendingStep pending = stepper.begin(batch, 1);
    forbid_waiting_for_the_gpu(false);
    result.losses.push_back(stepper.finish(pending).loss.loss());
  }
  result.weights = copy_to_cpu(state_of(task->network()));
  result.cuda_graphs = stepper.cuda_graphs();
  return result;
}

}  // namespace

TEST(Gpu, EachNetworkLearnsAsOnACpu) {
  SKIP_WITHOUT_GPU();
  for (const Workload& workload : all_workloads()) {
    const at::Tensor expected = at::tensor(workload_steps(workload, {}, 4).losses);
    for (const auto& [precision, tolerance] : {std::pair("fp32", 1e-3), {"bf16", 3e-2}}) {
      const at::Tensor found =
          at::tensor(workload_steps(workload, gpu_machine(precision), 4).losses);
      EXPECT_TRUE(at::allclose(found, expected, tolerance))
          << workload.name << " " << precision << found << expected;
    }
  }
}

TEST(Gpu, ReplayedStepsEqualOrdinaryOnesBitForBit) {
  SKIP_WITHOUT_GPU();
  for (const Workload& workload : all_workloads()) {
    for (const char* precision : {"bf16", "fp16"}) {
      Machine machine = gpu_machine(precision);
      const WorkloadSteps replayed = workload_steps(workload, machine, 12);
      machine.replays_steps = false;
      const WorkloadSteps ordinary = workload_steps(workload, machine, 12);
      EXPECT_EQ(replayed.cuda_graphs, 1) << workload.name;
      EXPECT_EQ(replayed.losses, ordinary.losses) << workload.name << " " << precision;
      EXPECT_TRUE(std::ranges::all_of(
          ordinary.weights,
          [&](const auto& entry) { return entry.second.equal(replayed.weights.at(entry.first)); }))
          << workload.name << " " << precision;
    }
  }
}

TEST(Gpu, AFieldChangedOnTheDeviceIsNotReadFromItsOldSource) {
  SKIP_WITHOUT_GPU();
  Fields fields;
  const at::Tensor source = at::arange(6);
  fields.upload("x", source, gpu_machine().device);
  EXPECT_EQ(fields.slice(2, 4).on_host("x").const_data_ptr(), source[2].const_data_ptr());
  fields["x"].add_(1);
  EXPECT_TRUE(fields.on_host("x").equal(source + 1));
  fields.set("x", fields["x"] * 2);
  EXPECT_TRUE(fields.on_host("x").equal(2 * (source + 1)));
}

TEST(Resize, ProductsEqualBilinearInterpolation) {
  at::manual_seed(2);
  const at::Tensor input = at::randn({2, 3, 5, 7});
  for (const auto& [height, width] : {std::pair(10, 14), {9, 13}, {5, 3}}) {
    EXPECT_TRUE(at::allclose(nn::resize_bilinear_by_products(input, height, width),
                             at::upsample_bilinear2d(input, {height, width}, false), 1e-5, 1e-5));
  }
}

TEST(Dropout, OperatorsDrawTheMaskOfTheLoopOnEveryDevice) {
  const std::vector<Key> keys = {Key(1), Key(2), Key(3)};
  const at::Device device = at::hasCUDA() ? at::kCUDA : at::kCPU;
  for (const at::Tensor& ones : {at::ones({3, 5, 7, 6}), at::ones({3, 100})}) {
    for (const double rate : {0.1, 0.5, 1.0}) {
      EXPECT_TRUE(nn::dropout_mask_by_operators(ones.to(device), rate, keys, "here")
                      .cpu()
                      .equal(nn::dropout(ones, rate, keys, "here")));
    }
  }
}

}  // namespace fovea
