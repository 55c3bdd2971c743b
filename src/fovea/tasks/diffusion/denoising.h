#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "fovea/tasks/diffusion/model/model_spec.h"
#include "fovea/tasks/diffusion/model/unet.h"
#include "fovea/train/task.h"

namespace fovea::diffusion {

/// From an event_dataset() to what the network sees, "condition", "noisy", "time" and "label", and
/// what it should answer, "wanted". Time and noise come from the draw's key, so in validation they
/// are fixed for each sample. With "missing" it adds "cell_weight": 0 for no data, and 1 on
/// average.
std::shared_ptr<Dataset> noised_dataset(std::shared_ptr<const Dataset> events,
                                        const ModelSpec& spec);

/// The mean squared error of the network's prediction, over each sample's cells that are data.
class DenoisingTask : public Task {
 public:
  /// Both data sets are noised ones. `validation` may be null.
  DenoisingTask(ModelSpec spec, std::shared_ptr<UNet> network, std::shared_ptr<Dataset> training,
                std::shared_ptr<Dataset> validation = nullptr);

  torch::nn::Module& network() override { return *network_; }
  const Dataset& training_data() const override { return *training_; }
  const Dataset* validation_data() const override { return validation_.get(); }
  Fields forward(const Batch& batch) override;
  std::vector<LossTerm> loss(const Fields& outputs, const Batch& batch) override;
  double denominator(const std::string& term, const Batch& batch) const override;
  /// Each event's `loss`, and the `baseline_loss` of predicting zero.
  Fields score_rows(const Fields& outputs, const Batch& batch) override;
  bool repeats_its_operations() const override { return spec_.sizes.dropout == 0; }
  ModelInfo model_info() const override { return to_model_info(spec_); }

 private:
  ModelSpec spec_;
  std::shared_ptr<UNet> network_;
  std::shared_ptr<Dataset> training_;
  std::shared_ptr<Dataset> validation_;
};

}  // namespace fovea::diffusion
