#pragma once

#include <memory>

#include "fovea/tasks/segment/model/segmenter.h"
#include "fovea/tasks/segment/training/patches.h"
#include "fovea/workflow/task_kind.h"

namespace fovea::segment {

/// Validation takes its loss from one patch of each watched case, and its scores from whole cases.
class SegmentTask : public Task {
 public:
  SegmentTask(const std::shared_ptr<const PreparedCases>& cases, const Options& options,
              const Fit& fit, const Machine& machine, std::int64_t batch_size);

  torch::nn::Module& network() override { return *network_; }
  const Dataset& training_data() const override { return training_; }
  const Dataset* validation_data() const override { return &validation_; }
  std::int64_t validation_batch_size(std::int64_t /*training_size*/) const override { return 1; }
  std::vector<std::int64_t> epoch_order(std::int64_t epoch, Key key) const override;
  void prepare_data() override;
  bool repeats_its_operations() const override { return true; }

  Fields forward(const Batch& batch) override;
  std::vector<LossTerm> loss(const Fields& outputs, const Batch& batch) override;
  Fields score_rows(const Fields& outputs, const Batch& batch) override;
  Metrics score(const Fields& rows) const override;
  Goal goal() const override { return {spec_.labels.are_instances ? "matched" : "dice", true}; }
  ModelInfo model_info() const override { return to_model_info(spec_); }

 private:
  const Study& study_;
  ModelSpec spec_;
  std::shared_ptr<Network> network_;
  Segmenter segmenter_;
  PatchDataset training_;
  PatchDataset validation_;
  std::int64_t epoch_samples_;
  bool has_unlabelled_;
};

}  // namespace fovea::segment
