#pragma once

#include <deque>
#include <mutex>

#include "fovea/data/batch/array_store.h"
#include "fovea/tasks/denoise/denoiser.h"
#include "fovea/workflow/task_kind.h"

namespace fovea::denoise {

/// Patches of one channel, [1, sides...]: "input", "target" and the "weight" of each pixel's error.
class PatchDataset : public Dataset {
 public:
  /// Each case is `repeats` samples, which in validation are always the same patches.
  PatchDataset(const Study& study, Indices indices, Options options, std::int64_t cache_mb,
               std::int64_t repeats = 1);

  std::int64_t size() const override { return std::ssize(indices_) * repeats_; }
  Fields get(const Draw& draw) const override;
  /// On all threads.
  void prepare() const;

 private:
  struct Slot {
    std::once_flag once;
    /// For each channel [frames, height, width, 3]: the input, the target, and 1 for data.
    std::vector<ArrayStore::Entry> channels;
  };

  const Slot& prepared(std::int64_t place) const;

  const Study& study_;
  Indices indices_;
  Options options_;
  std::int64_t repeats_;
  mutable ArrayStore store_;
  mutable std::deque<Slot> slots_;
};

class DenoiseTask : public Task {
 public:
  DenoiseTask(const Options& options, const Fit& fit, std::int64_t cache_mb,
              std::int64_t batch_size);

  torch::nn::Module& network() override { return network_; }
  const Dataset& training_data() const override { return training_; }
  const Dataset* validation_data() const override {
    return validation_.size() > 0 ? &validation_ : nullptr;
  }
  std::vector<std::int64_t> epoch_order(std::int64_t epoch, Key key) const override;
  void prepare_data() override;
  bool repeats_its_operations() const override { return true; }

  Fields forward(const Batch& batch) override;
  std::vector<LossTerm> loss(const Fields& outputs, const Batch& batch) override;
  double denominator(const std::string& term, const Batch& batch) const override;
  ModelInfo model_info() const override { return to_model_info(network_.architecture()); }

 private:
  Network network_;
  PatchDataset training_;
  PatchDataset validation_;
  std::int64_t epoch_samples_;
};

}  // namespace fovea::denoise
