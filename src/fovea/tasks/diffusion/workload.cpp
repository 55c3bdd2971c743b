#include "fovea/tasks/diffusion/workload.h"

#include <ATen/ATen.h>

#include "fovea/tasks/diffusion/denoising.h"

namespace fovea::diffusion {
namespace {

constexpr std::int64_t kWorkloadBatch = 8;

std::unique_ptr<Task> make_unet_workload_task() {
  const ModelSpec spec;
  const auto events =
      table_dataset({{"condition", at::randn({kWorkloadBatch, 1, 64, 64})},
                     {"target", at::randn({kWorkloadBatch, 1, 64, 64})},
                     {"label", at::randint(spec.sizes.labels, {kWorkloadBatch}, at::kLong)}});
  return std::make_unique<DenoisingTask>(spec, std::make_shared<UNet>(spec.sizes),
                                         noised_dataset(events, spec));
}

}  // namespace

Workload unet_workload() {
  return {.name = "unet", .batch_size = kWorkloadBatch, .make_task = make_unet_workload_task};
}

}  // namespace fovea::diffusion
