#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/base/options/options.h"
#include "fovea/tasks/classify/scores/metrics.h"

namespace fovea::classify {

/// Each field is explained by its option's help.
struct ScoreOptions {
  std::string positive;
  double threshold = 0.5;
  std::vector<std::string> class_weights;
  std::vector<std::int64_t> top_k = {2, 5};
  int resamples = 1000;
};

void declare_options(OptionSet& options, ScoreOptions& score);
ScoreRules score_rules(const ScoreOptions& options, const std::vector<std::string>& classes,
                       bool multi_label);

/// How the scored rows belong together. Either list may be empty.
struct Grouping {
  /// Rows with one number are drawn together by the bootstrap.
  std::vector<std::int64_t> groups;
  /// Each row's patient, or "". With a repeat among them, patients are scored too.
  std::vector<std::string> patients;
};

/// For one class per sample: a row for each true class, and a column for each predicted one.
std::vector<std::vector<std::int64_t>> confusion_counts(const Scored& scored);

/// A command's result: `samples`, `metrics` (after those of `leading`, such as the loss), 95 %
/// percentile `intervals` from `resamples` bootstrap draws, `per_class`, `confusion` (a row per
/// true class) and `patients`.
Json score_report(const Scored& scored, const ScoreRules& rules, const Grouping& grouping,
                  int resamples, std::int64_t seed, const Metrics& leading = {});

}  // namespace fovea::classify
