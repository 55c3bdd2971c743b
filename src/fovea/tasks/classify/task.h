#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "fovea/tasks/classify/data/pool.h"
#include "fovea/tasks/classify/data/ratio_sampler.h"
#include "fovea/tasks/classify/data/study.h"
#include "fovea/tasks/classify/model/model_spec.h"
#include "fovea/tasks/classify/objective.h"
#include "fovea/train/task.h"

namespace fovea::classify {

/// Some records of a study, with the fields `image`, `target`, `weight` and, for fusion, `table`.
/// It refers to its arguments.
class StudyDataset : public Dataset {
 public:
  /// With `pool`, training draws take their table inputs from it.
  StudyDataset(const Study& study, std::vector<std::int64_t> indices, const ModelSpec& spec,
               const PoolSampler* pool = nullptr);

  std::int64_t size() const override { return std::ssize(indices_); }
  Fields get(const Draw& draw) const override;

 private:
  const Study& study_;
  std::vector<std::int64_t> indices_;
  const ModelSpec& spec_;
  const PoolSampler* pool_;
  std::int64_t cache_slot_;
};

/// All that one fit needs beside the study.
struct FitPlan {
  ModelSpec spec;
  std::vector<std::int64_t> training;
  std::vector<std::int64_t> validation;
  std::optional<PoolSampler> pool;
  std::uint64_t pool_checksum = 0;
  std::optional<RatioSampler> sampler;
  double mixup = 0;
};

/// Refers to its arguments.
class ClassifyTask : public Task {
 public:
  ClassifyTask(const Study& study, const FitPlan& plan);

  Network& network() override { return *network_; }
  const Dataset& training_data() const override { return training_; }
  Fields forward(const Batch& batch) override { return network_->forward(batch); }
  std::vector<LossTerm> loss(const Fields& outputs, const Batch& batch) override;
  double denominator(const std::string& term, const Batch& batch) const override;
  Fields running_totals(const Fields& outputs, const Batch& batch) override;
  bool repeats_its_operations() const override { return plan_.spec.architecture.dropout == 0; }

  const Dataset* validation_data() const override;
  /// `logits` and `target`.
  Fields score_rows(const Fields& outputs, const Batch& batch) override;
  Metrics score(const Fields& rows) const override;
  Goal goal() const override;

  std::vector<std::int64_t> epoch_order(std::int64_t epoch, Key key) const override;
  void prepare_batch(Batch& batch) override;
  std::vector<std::int64_t> companion_rows(const std::vector<Draw>& batch,
                                           const std::vector<std::int64_t>& own) const override;
  ModelInfo model_info() const override { return to_model_info(plan_.spec); }
  std::map<std::string, std::uint64_t> fingerprint() const override;

 private:
  const Study& study_;
  const FitPlan& plan_;
  std::shared_ptr<Network> network_;
  Objective objective_;
  StudyDataset training_;
  StudyDataset validation_;
};

Objective objective_of(const ModelSpec& spec);

/// The rows of ClassifyTask::score_rows() as probabilities.
Scored scored_rows(const Fields& rows);

}  // namespace fovea::classify
