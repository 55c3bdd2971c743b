#pragma once

#include "fovea/report/charts/line_chart.h"
#include "fovea/score/scorer.h"
#include "fovea/tasks/classify/scores/metrics.h"

namespace fovea::classify {

// For the `positive` of two classes, where both occur.

/// The 95 % interval of the sensitivity at each specificity.
ChartLine roc_band(const Scored& scored, std::int64_t positive, const Resampling& resampling);
/// Where the model's calls lie in the ROC chart.
ChartLine operating_point_mark(const Scored& scored, const ScoreRules& rules,
                               std::int64_t positive);
/// The net benefit at each threshold, beside that of treating all and none (Vickers and Elkin,
/// 2006).
LineChart decision_curve(const Scored& scored, std::int64_t positive);

}  // namespace fovea::classify
