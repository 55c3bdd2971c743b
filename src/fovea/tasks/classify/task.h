#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "fovea/data/study/study.h"
#include "fovea/tasks/classify/class_loss.h"
#include "fovea/tasks/classify/data/frames.h"
#include "fovea/tasks/classify/data/pool.h"
#include "fovea/tasks/classify/data/ratio_sampler.h"
#include "fovea/tasks/classify/fitting/inner_split.h"
#include "fovea/tasks/classify/model/model_spec.h"
#include "fovea/train/task.h"

namespace fovea::classify {

/// All that one fit needs beside the study.
struct FitPlan {
  ModelSpec spec;
  Indices training;
  Indices validation;
  /// With it, training draws take their table inputs from the pool.
  std::optional<PoolSampler> pool;
  std::optional<RatioSampler> sampler;
  double mixup = 0;
  InnerSplit inner;
  /// Of `inner.cases`, for a table whose logits are summed with the image's.
  at::Tensor held_out_table_logits;
};

// Samples have the fields `image`, `target`, `weight` and, for fusion, `table`.

/// The plan's training cases. Each draw shows one of the frames.
class TrainingImages : public Dataset {
 public:
  TrainingImages(const Study& study, const FitPlan& plan) : study_(study), plan_(plan) {}

  std::int64_t size() const override { return std::ssize(plan_.training); }
  Fields get(const Draw& draw) const override;

 private:
  const Study& study_;
  const FitPlan& plan_;
};

/// Each frame of the plan's validation cases. The field `case` tells which belong together.
class ValidationFrames : public Dataset {
 public:
  ValidationFrames(const Study& study, const FitPlan& plan);

  std::int64_t size() const override { return rows_.size(); }
  Fields get(const Draw& draw) const override;

 private:
  const Study& study_;
  const FitPlan& plan_;
  FrameRows rows_;
};

class ClassifyTask : public Task {
 public:
  ClassifyTask(const Study& study, FitPlan plan);

  Network& network() override { return *network_; }
  const Dataset& training_data() const override { return training_; }
  Fields forward(const Batch& batch) override { return network_->forward(batch); }
  std::vector<LossTerm> loss(const Fields& outputs, const Batch& batch) override;
  double denominator(const std::string& term, const Batch& batch) const override;
  Fields running_totals(const Fields& outputs, const Batch& batch) override;
  bool repeats_its_operations() const override { return plan_.spec.architecture.dropout == 0; }

  const Dataset* validation_data() const override;
  Fields score_rows(const Fields& outputs, const Batch& batch) override;
  Metrics score(const Fields& rows) const override;
  Goal goal() const override;

  std::vector<std::int64_t> epoch_order(std::int64_t epoch, Key key) const override;
  void prepare_batch(Batch& batch) override;
  std::vector<std::int64_t> companion_rows(const std::vector<Draw>& batch,
                                           const std::vector<std::int64_t>& own) const override;

  ModelInfo model_info() const override { return to_model_info(plan_.spec); }

 private:
  FitPlan plan_;
  ScoreRules rules_;
  std::shared_ptr<Network> network_;
  ClassLoss loss_;
  TrainingImages training_;
  ValidationFrames validation_;
};

}  // namespace fovea::classify
