#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "fovea/train/metrics.h"

namespace fovea::classify {

/// Predictions beside the truth, on the CPU.
struct Scored {
  /// [N, C].
  at::Tensor probabilities;
  /// int64 [N] of class indices; multi-label: [N, C] of 0, 1 and negative for unknown.
  at::Tensor targets;

  bool multi_label() const { return targets.dim() == 2; }
};

struct ScoreRules {
  std::vector<std::string> classes;
  /// The weights of a multi-label log loss; empty for all 1.
  std::vector<double> weights;
  /// The class that sensitivity and specificity describe. Unset: the second of two, and otherwise
  /// the mean over classes.
  std::optional<std::int64_t> positive;
  /// A probability at or above it is a positive call.
  double threshold = 0.5;
  /// Only those below the class count are reported.
  std::vector<std::int64_t> top_k = {2, 5};
};

/// Softmax, or a sigmoid per label, in float64 so that confident scores do not tie.
at::Tensor probabilities_of(const at::Tensor& logits, bool multi_label);

/// One class against the rest. A figure is NaN when the side that it needs is empty.
struct ClassScore {
  double positives = 0;
  double auc = kUndefined;
  double sensitivity = kUndefined;
  double specificity = kUndefined;
};

/// Sorts once, and then scores any resample of the rows in linear time.
class Scorer {
 public:
  Scorer(const Scored& scored, ScoreRules rules);

  /// `accuracy`, `top<k>_accuracy`, `auc`, `sensitivity`, `specificity` and `log_loss`, with row i
  /// taken counts[i] times. A mean over classes leaves out those that are undefined.
  Metrics metrics(std::span<const double> counts) const;
  ClassScore class_score(std::size_t index, std::span<const double> counts) const;

 private:
  struct Ranked {
    double probability;
    std::int32_t row;
    bool positive;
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

  void add_single_label_row(std::span<const double> probabilities, std::int64_t target);
  void add_multi_label_row(std::span<const double> probabilities, std::span<const double> targets);
  void add_class_metrics(Metrics& metrics, std::span<const double> counts) const;

  ScoreRules rules_;
  bool multi_label_;
  std::vector<RowSums> rows_;
  /// For each class, the rows with a known target by rising probability.
  std::vector<std::vector<Ranked>> ranked_;
};

/// Scorer::metrics() with each row once.
Metrics classification_metrics(const Scored& scored, const ScoreRules& rules);

}  // namespace fovea::classify
