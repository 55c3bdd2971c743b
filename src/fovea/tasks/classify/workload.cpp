#include "fovea/tasks/classify/workload.h"

#include <ATen/ATen.h>

#include "fovea/nn/backbones/backbone.h"
#include "fovea/nn/linear.h"
#include "fovea/nn/ops/pooling.h"

namespace fovea::classify {
namespace {

constexpr std::int64_t kWorkloadBatch = 32;
constexpr std::int64_t kWorkloadClasses = 10;

class ResNetWorkloadTask : public Task {
 public:
  ResNetWorkloadTask()
      : backbone_(nn::make_backbone("resnet18")),
        head_(backbone_->width(), kWorkloadClasses),
        data_(table_dataset(
            {{"image", at::randn({kWorkloadBatch, 3, 224, 224})},
             {"label", at::randint(kWorkloadClasses, {kWorkloadBatch}, at::kLong)}})) {
    backbone_->register_module("fc", head_);
  }

  torch::nn::Module& network() override { return *backbone_; }
  const Dataset& training_data() const override { return *data_; }
  bool repeats_its_operations() const override { return true; }

  Fields forward(const Batch& batch) override {
    return {
        {"logits", head_->forward(nn::global_average_pool(backbone_->forward(batch["image"])))}};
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

}  // namespace

Workload resnet18_workload() {
  return {.name = "resnet18", .batch_size = kWorkloadBatch, .make_task = [] {
            return std::make_unique<ResNetWorkloadTask>();
          }};
}

}  // namespace fovea::classify
