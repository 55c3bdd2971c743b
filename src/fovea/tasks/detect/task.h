#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "fovea/tasks/detect/model/ensemble.h"
#include "fovea/tasks/detect/scores/average_precision.h"
#include "fovea/tasks/detect/view_dataset.h"
#include "fovea/train/task.h"

namespace fovea::detect {

struct TaskParts {
  ModelSpec spec;
  std::shared_ptr<Network> network;
  std::shared_ptr<const Dataset> training;
  /// Null without validation.
  std::shared_ptr<const ViewDataset> validation;
  DecodeSettings decoding;
  ScoringSettings scoring;
};

class DetectionTask : public Task {
 public:
  explicit DetectionTask(TaskParts parts) : parts_(std::move(parts)) {}

  torch::nn::Module& network() override { return *parts_.network; }
  const Dataset& training_data() const override { return *parts_.training; }
  const Dataset* validation_data() const override { return parts_.validation.get(); }

  Fields forward(const Batch& batch) override;
  std::vector<LossTerm> loss(const Fields& outputs, const Batch& batch) override;
  double denominator(const std::string& term, const Batch& batch) const override;
  Fields running_totals(const Fields& outputs, const Batch& batch) override;
  bool repeats_its_operations() const override { return true; }

  Fields score_rows(const Fields& outputs, const Batch& batch) override;
  Metrics score(const Fields& rows) const override;
  Goal goal() const override { return {"map", true}; }

  ModelInfo model_info() const override { return to_model_info(parts_.spec); }

 private:
  TaskParts parts_;
};

}  // namespace fovea::detect
