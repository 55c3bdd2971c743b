#pragma once

#include <span>
#include <vector>

#include "fovea/score/scorer.h"
#include "fovea/tasks/classify/scores/metrics.h"

namespace fovea::classify {

struct RankedCase {
  std::int64_t row = 0;
  double probability = 0;
  bool is_positive = false;
  /// Whether the next one has a lower probability.
  bool ends_tie = false;
};

/// The rows whose truth of the class is known, by falling probability.
std::vector<RankedCase> ranked_cases(const Scored& scored, std::int64_t label);

/// What a false call costs, in true ones, to someone who acts from this probability up.
inline double harm_of_false_call(double threshold) { return threshold / (1 - threshold); }

/// The figures that a diagnostic study reports beside the AUC: of the positive class, or without
/// one the means over up to 20 classes.
class ClinicalScores {
 public:
  ClinicalScores(const Scored& scored, const ScoreRules& rules);

  /// `of_class` is the positive class's name, or "mean".
  static std::vector<MetricInfo> declared(const ScoreRules& rules, const std::string& of_class);
  void add_metrics(Metrics& metrics, std::span<const double> counts) const;
  /// Whether the row is called the positive class, which there must be.
  bool is_called(std::int64_t row) const { return classes_.front().called[row] > 0; }

 private:
  struct ClassCases {
    std::vector<RankedCase> ranked;
    // By row.
    std::vector<double> called;
    std::vector<double> logits;
    std::vector<double> thresholds;
  };

  static Metrics class_metrics(const ClassCases& cases, std::span<const double> counts);
  static void add_calibration(Metrics& metrics, const ClassCases& cases,
                              std::span<const double> counts);

  std::vector<MetricInfo> given_;
  bool has_positive_;
  std::vector<ClassCases> classes_;
};

}  // namespace fovea::classify
