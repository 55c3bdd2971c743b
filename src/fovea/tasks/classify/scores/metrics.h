#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <span>
#include <vector>

#include "fovea/report/charts/count_chart.h"
#include "fovea/tasks/classify/scores/rules.h"
#include "fovea/train/metrics.h"

namespace fovea::classify {

/// Probabilities are clipped this far from 0 and 1 before a logarithm.
inline constexpr double kProbabilityFloor = 1e-7;

inline double ratio_or_undefined(double sum, double count) {
  return count > 0 ? sum / count : kUndefined;
}

/// Predictions beside the truth, on the CPU.
struct Scored {
  /// [N, C].
  at::Tensor probabilities;
  /// int64 [N] of class indices; multi-label: [N, C] of 0, 1 and negative for unknown.
  at::Tensor targets;
  /// [N, C], where each row's model has chosen its own; else undefined.
  at::Tensor thresholds;

  bool multi_label() const { return targets.dim() == 2; }
  /// [N, C] of 0, 1 and negative for unknown.
  at::Tensor truth_by_class() const;
  /// One class of that, as float64 [N].
  at::Tensor truth_of(std::int64_t index) const;
  at::Tensor calls(const ScoreRules& rules) const {
    return decide(probabilities, rules, thresholds);
  }
};

/// One class against the rest. A figure is NaN when the side that it needs is empty.
struct ClassScore {
  double positives = 0;
  double auc = kUndefined;
  double sensitivity = kUndefined;
  double specificity = kUndefined;
};

/// Sorts and decides once. A resample then costs a pass over the rows, and for each class one over
/// the rows that are not below all of its positives.
class RankedScores {
 public:
  RankedScores(const Scored& scored, ScoreRules rules);

  /// `accuracy`, `top<k>_accuracy`, `auc`, `sensitivity`, `specificity` and `log_loss`, with row i
  /// taken counts[i] times. A mean over classes leaves out those that are undefined.
  Metrics metrics(std::span<const double> counts) const;
  /// With each row once.
  std::vector<ClassScore> class_scores() const;

 private:
  struct Ranked {
    std::int32_t row;
    bool positive;
    /// Whether the next one has a lower probability.
    bool ends_tie;
  };
  struct ClassRows {
    /// By falling probability, down to the last that ties with a positive.
    std::vector<Ranked> ranked;
    std::vector<std::int32_t> missed;
    std::vector<std::int32_t> false_calls;
    std::vector<std::int32_t> unknown;
  };
  /// One row's share of the metrics that are plain ratios of sums.
  struct RowSums {
    double labels = 0;
    double correct = 0;
    double loss = 0;
    double loss_weight = 0;
    /// How many classes come before the true one.
    std::int64_t rank = 0;
  };

  void add_class(std::int64_t index, const Scored& scored, const at::Tensor& calls);
  void add_ranks(const Scored& scored);
  ClassScore class_score(std::size_t index, std::span<const double> counts, double total) const;
  void add_class_metrics(Metrics& metrics, std::span<const double> counts) const;

  ScoreRules rules_;
  std::vector<RowSums> rows_;
  /// Empty if some probability is NaN.
  std::vector<ClassRows> classes_;
};

/// RankedScores::metrics() with each row once.
Metrics classification_metrics(const Scored& scored, const ScoreRules& rules);

/// For one class per sample.
Confusions confusion_counts(const Scored& scored, const ScoreRules& rules);

}  // namespace fovea::classify
