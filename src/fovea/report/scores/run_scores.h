// The scores that stand for a run, finished or not.
#pragma once

#include <vector>

#include "fovea/report/run_record.h"
#include "fovea/report/scores/score_sets.h"

namespace fovea {

/// The result's. A run that has none yet, or scored nothing, gets its latest epoch's.
std::vector<ScoreSet> run_scores(const RunRecord& run);

/// The first of those sets, as a result holds it: `metrics` and what must be said beside them.
Json headline_scores(const RunRecord& run);

}  // namespace fovea
