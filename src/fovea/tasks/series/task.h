#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/tasks/series/features.h"
#include "fovea/tasks/series/model.h"
#include "fovea/tasks/series/network.h"
#include "fovea/tasks/series/series.h"
#include "fovea/train/task.h"
#include "fovea/workflow/task_kind.h"

namespace fovea::series {

/// One sample per series: `features` [length, views * F], `weight` [length, 1] and `target`
/// [length, classes], padded with zeros and -1. In training each slice shows `training_views` of
/// its views, drawn at random.
class SeriesDataset : public Dataset {
 public:
  SeriesDataset(const Study& study, const Indices& slices,
                std::shared_ptr<const SliceFeatures> features, std::int64_t training_views);

  std::int64_t size() const override { return std::ssize(series_); }
  Fields get(const Draw& draw) const override;
  Fields collate(const std::vector<Fields>& samples) const override;

  const std::vector<Series>& series() const { return series_; }

 private:
  const Study& study_;
  std::vector<Series> series_;
  std::shared_ptr<const SliceFeatures> features_;
  std::int64_t training_views_;
};

/// Its score rows are the labelled slices: `logits` and `target`.
class SeriesTask : public Task {
 public:
  SeriesTask(ModelSpec spec, const Fit& fit, const std::shared_ptr<const SliceFeatures>& features,
             std::int64_t training_views);

  Network& network() override { return *network_; }
  const Dataset& training_data() const override { return training_; }
  Fields forward(const Batch& batch) override;
  std::vector<LossTerm> loss(const Fields& outputs, const Batch& batch) override;
  double denominator(const std::string& term, const Batch& batch) const override;
  bool repeats_its_operations() const override { return true; }

  /// The longest series, to which all are padded.
  std::vector<std::int64_t> companion_rows(const std::vector<Draw>& batch,
                                           const std::vector<std::int64_t>& own) const override;
  const Dataset* validation_data() const override;
  /// Padding changes the last slices, so it must not depend on the other series of a batch.
  std::int64_t validation_batch_size(std::int64_t /*training_size*/) const override { return 1; }
  Fields score_rows(const Fields& outputs, const Batch& batch) override;
  Metrics score(const Fields& rows) const override;
  Goal goal() const override { return {.metric = "log_loss"}; }

  ModelInfo model_info() const override { return to_model_info(spec_); }
  StateDict constant_tensors() const override { return slice_tensors(spec_); }

 private:
  ModelSpec spec_;
  SeriesDataset training_;
  SeriesDataset validation_;
  classify::ScoreRules rules_;
  at::Tensor label_weights_;
  std::shared_ptr<Network> network_;
};

}  // namespace fovea::series
