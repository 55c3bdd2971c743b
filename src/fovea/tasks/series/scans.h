// From slices to whole scans: a scan has a label as probably as its most probable slice.
#pragma once

#include <memory>

#include "fovea/tasks/classify/scores/class_scorer.h"
#include "fovea/workflow/task_kind.h"

namespace fovea::series {

inline constexpr const char* kOutOfFoldScans = "oof_scans.csv";

/// Also counts the series, and scores them under `scans`.
class SliceScorer : public classify::ClassScorer {
 public:
  using ClassScorer::ClassScorer;

  void describe(Json& result, const Resampling& resampling, Findings& findings) const override;
};

/// The slices' table, and beside it one with a row for each scan.
std::unique_ptr<PredictionWriter> tables_writer(const Study& study, const Destination& destination,
                                                const classify::ScoreRules& rules,
                                                const std::string& format);

}  // namespace fovea::series
