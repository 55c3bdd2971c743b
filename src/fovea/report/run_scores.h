// A run's result as scores and tables. It goes by the shape of the JSON, not by the task.
#pragma once

#include <string>
#include <vector>

#include "fovea/report/run_record.h"

namespace fovea {

struct RunScores {
  /// A sentence on which weights were scored, and on what.
  std::string basis;
  /// The goal comes first.
  std::vector<MetricScore> scores;
};

/// The chosen model's scores; for an unfinished run, those of its latest validation.
RunScores run_scores(const RunRecord& run);

/// "0.81 to 0.93", or nothing.
std::string interval_text(const MetricScore& score);

/// The rest of the result.
struct ResultDetails {
  /// Single values, as sentences.
  std::string facts;
  /// Figures per class or fold, and further sets of scores.
  Section tables;
};

ResultDetails result_details(const RunRecord& run);

}  // namespace fovea
