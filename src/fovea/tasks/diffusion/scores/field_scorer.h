#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "fovea/score/scorer.h"
#include "fovea/tasks/diffusion/data/field_audit.h"
#include "fovea/tasks/diffusion/scores/physics.h"

namespace fovea::diffusion {

/// Throws InputError unless the grid suits the targets of this shape.
Cells cells_of_target(const Grid& grid, const EventShape& shape);

/// The mean over channels of the norm of `values` over the norm of `truth`, both [C, H, W]. It
/// passes over channels whose truth is all zero, and is NaN if all are.
double relative_norm(const at::Tensor& values, const at::Tensor& truth);

/// Compares what Emulator::predict() gives, or stored samples, with the targets.
class FieldScorer : public MeanScorer {
 public:
  /// Without a grid it reports no physics. Unless `expects_samples`, the loss is the headline until
  /// samples are added.
  FieldScorer(const Study& study, const std::optional<Grid>& grid, bool expects_samples);

  std::vector<MetricInfo> declared() const override;
  void add(std::int64_t index, const Fields& predicted) override;
  void finish() override;
  Baseline baseline() const override;
  /// `labels`; `channels`, if there are several; and with a grid, `pt_edges` and `physics`.
  void describe(Json& result, const Resampling& resampling, Findings& findings) const override;

 private:
  struct ScoredEvent {
    std::int64_t index = 0;
    Metrics own;
    Metrics baseline;
  };
  struct LabelScores {
    std::int64_t events = 0;
    RunningMean error, spread;
  };

  void add_samples(ScoredEvent& event, const Fields& predicted);
  /// Each cell is taken to be normal, as it is in the other events.
  void score_baseline(ScoredEvent& event);
  double reach_for(std::int64_t count);

  const Study& study_;
  bool has_samples_;
  std::vector<ScoredEvent> events_;
  /// float64 [C, H, W]: of the truths that have data in each cell.
  at::Tensor sum_of_truths_;
  at::Tensor count_of_truths_;
  /// Of their distances from the first, which keeps the digits of a small variance.
  at::Tensor first_truth_;
  at::Tensor sum_of_squares_;
  /// For each channel.
  std::vector<RunningMean> channel_errors_;
  std::vector<RunningMean> channel_crps_;
  std::map<std::int64_t, double> reaches_;
  std::vector<FieldRange> sample_ranges_;
  std::vector<FieldRange> truth_ranges_;
  std::map<std::int64_t, LabelScores> labels_;
  std::optional<PhysicsComparison> physics_;
  std::int64_t zero_truths_ = 0;
};

}  // namespace fovea::diffusion
