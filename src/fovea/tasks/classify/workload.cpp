#include "fovea/tasks/classify/workload.h"

#include <ATen/ATen.h>

#include "fovea/nn/backbones/backbone.h"
#include "fovea/nn/linear.h"

namespace fovea::classify {
namespace {

constexpr std::int64_t kWorkloadClasses = 10;

class BackboneWorkloadTask : public Task {
 public:
  BackboneWorkloadTask(const std::string& backbone, std::int64_t batch_size)
      : backbone_(nn::make_backbone(backbone)),
        head_(backbone_->width(), kWorkloadClasses),
        data_(table_dataset({{"image", at::randn({batch_size, 3, 224, 224})},
                             {"label", at::randint(kWorkloadClasses, {batch_size}, at::kLong)}})) {
    backbone_->register_module("fc", head_);
  }

  torch::nn::Module& network() override { return *backbone_; }
  const Dataset& training_data() const override { return *data_; }
  bool repeats_its_operations() const override { return true; }

  Fields forward(const Batch& batch) override {
    return {{"logits", head_->forward(backbone_->pooled(backbone_->forward(batch["image"])))}};
  }

  std::vector<LossTerm> loss(const Fields& outputs, const Batch& batch) override {
    return {{"cross_entropy",
             at::cross_entropy_loss(outputs["logits"], batch["label"], {}, at::Reduction::Sum)}};
  }

 private:
  std::shared_ptr<nn::Backbone> backbone_;
  nn::Linear head_;
  std::shared_ptr<Dataset> data_;
};

Workload backbone_workload(const std::string& name, const std::string& backbone,
                           std::int64_t batch_size) {
  return {.name = name, .batch_size = batch_size, .make_task = [=] {
            return std::make_unique<BackboneWorkloadTask>(backbone, batch_size);
          }};
}

}  // namespace

std::vector<Workload> workloads() {
  return {backbone_workload("resnet18", "resnet18", 32),
          backbone_workload("resnet50", "resnet50", 16),
          backbone_workload("efficientnet", "efficientnet_b0", 16),
          backbone_workload("convnext", "convnext_tiny", 8)};
}

}  // namespace fovea::classify
