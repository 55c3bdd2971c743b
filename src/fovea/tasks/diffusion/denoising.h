#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "fovea/data/batch/cache.h"
#include "fovea/tasks/diffusion/data/event_set.h"
#include "fovea/tasks/diffusion/model/model.h"
#include "fovea/tasks/diffusion/model/unet.h"
#include "fovea/train/task.h"

namespace fovea::diffusion {

/// Some events of a set, in their own units: "condition" and "target" [C, H, W], and "label".
class EventDataset : public Dataset {
 public:
  /// `set` and `cache` must outlive it. Several subsets of one set may share a cache.
  EventDataset(const EventSet& set, std::vector<std::int64_t> indices, SampleCache& cache)
      : set_(set), indices_(std::move(indices)), cache_(cache) {}

  std::int64_t size() const override { return std::ssize(indices_); }
  Fields get(const Draw& draw) const override;

 private:
  const EventSet& set_;
  std::vector<std::int64_t> indices_;
  SampleCache& cache_;
};

/// From such events to what the network sees, "condition", "noisy", "time" and "label", and what
/// it should answer, "wanted". Time and noise come from the draw's key, so in validation they are
/// fixed for each sample.
std::shared_ptr<Dataset> noised_dataset(std::shared_ptr<const Dataset> events,
                                        const ModelSettings& settings);

/// The mean squared error of the network's prediction, over every value of every sample.
class DenoisingTask : public Task {
 public:
  /// Both data sets are noised ones. `validation` may be null.
  DenoisingTask(ModelSettings settings, std::shared_ptr<UNet> network,
                std::shared_ptr<Dataset> training, std::shared_ptr<Dataset> validation = nullptr,
                std::map<std::string, std::uint64_t> checksums = {});

  torch::nn::Module& network() override { return *network_; }
  const Dataset& training_data() const override { return *training_; }
  const Dataset* validation_data() const override { return validation_.get(); }
  Fields forward(const Batch& batch) override;
  std::vector<LossTerm> loss(const Fields& outputs, const Batch& batch) override;
  double denominator(const std::string& term, const Batch& batch) const override;
  /// Each event's `loss`.
  Fields score_rows(const Fields& outputs, const Batch& batch) override;
  bool repeats_its_operations() const override { return settings_.layout.dropout == 0; }
  ModelInfo model_info() const override { return to_model_info(settings_); }
  std::map<std::string, std::uint64_t> fingerprint() const override { return checksums_; }

 private:
  ModelSettings settings_;
  std::shared_ptr<UNet> network_;
  std::shared_ptr<Dataset> training_;
  std::shared_ptr<Dataset> validation_;
  std::map<std::string, std::uint64_t> checksums_;
};

}  // namespace fovea::diffusion
