#include "fovea/tasks/detect/workload.h"

#include <ATen/ATen.h>

#include "fovea/tasks/detect/task.h"

namespace fovea::detect {
namespace {

constexpr std::int64_t kWorkloadImages = 8;
constexpr std::int64_t kWorkloadSide = 320;
constexpr std::int64_t kWorkloadCells = kWorkloadSide / kStride;
constexpr int kWorkloadObjects = 8;

Fields made_up_sample(Random& random) {
  std::vector<CellBox> boxes(kWorkloadObjects);
  for (CellBox& box : boxes) {
    box.shape = {{random.uniform(0, kWorkloadCells), random.uniform(0, kWorkloadCells)},
                 random.uniform(2, 20),
                 random.uniform(2, 20),
                 -random.uniform(0, 1.5)};
  }
  Fields sample = encode_targets(boxes, 1, {kWorkloadCells, kWorkloadCells});
  sample.set("image", at::rand({3, kWorkloadSide, kWorkloadSide}) - 0.5);
  sample.set("dropped", at::scalar_tensor(0, at::kLong));
  return sample;
}

std::unique_ptr<Task> make_workload_task() {
  Random random(Key(0).with("workload"));
  std::vector<Fields> samples(kWorkloadImages);
  std::ranges::generate(samples, [&] { return made_up_sample(random); });
  TaskParts parts{.spec = {.classes = {"object"}},
                  .training = table_dataset(collate_targets(samples))};
  parts.network = std::make_shared<Network>(parts.spec.architecture, 1);
  return std::make_unique<DetectionTask>(parts);
}

}  // namespace

Workload detector_workload() {
  return {.name = "detector", .batch_size = kWorkloadImages, .make_task = make_workload_task};
}

}  // namespace fovea::detect
