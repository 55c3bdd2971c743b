#include "fovea/tasks/segment/workload.h"

#include <ATen/ATen.h>

#include "fovea/tasks/segment/model/network.h"
#include "fovea/tasks/segment/training/loss.h"

namespace fovea::segment {
namespace {

constexpr std::int64_t kWorkloadClasses = 3;

class WorkloadTask : public Task {
 public:
  WorkloadTask(std::int64_t batch_size, const nn::PerAxis& patch)
      : network_({.outputs = kWorkloadClasses,
                  .stages = plan_stages(patch, std::vector<double>(patch.size(), 1))}) {
    nn::PerAxis sizes = patch;
    sizes.insert(sizes.begin(), batch_size);
    data_ = table_dataset({{"image", at::randn(sizes).unsqueeze(1)},
                           {"label", at::randint(kWorkloadClasses, sizes, at::kLong)}});
  }

  torch::nn::Module& network() override { return network_; }
  const Dataset& training_data() const override { return *data_; }
  bool repeats_its_operations() const override { return true; }

  Fields forward(const Batch& batch) override {
    return {{"logits", network_.forward(batch["image"]).front()}};
  }

  std::vector<LossTerm> loss(const Fields& outputs, const Batch& batch) override {
    return loss_terms(outputs["logits"], batch["label"]);
  }

 private:
  Network network_;
  std::shared_ptr<Dataset> data_;
};

Workload workload_on(const std::string& name, std::int64_t batch_size, const nn::PerAxis& patch) {
  return {.name = name, .batch_size = batch_size, .make_task = [=] {
            return std::make_unique<WorkloadTask>(batch_size, patch);
          }};
}

}  // namespace

std::vector<Workload> workloads() {
  return {workload_on("segment3d", 2, {40, 56, 40}), workload_on("segment2d", 4, {256, 256})};
}

}  // namespace fovea::segment
