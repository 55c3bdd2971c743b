// Runs of format 1 declare nothing about their metrics. This says for them what later runs say.
#pragma once

#include "fovea/base/json/json.h"
#include "fovea/report/run_record.h"

namespace fovea {

/// Gives a result with metrics and no `metric_info` that key, its baseline and what was scored.
/// Any other result stays as it is. `goal` is the metric that chose the model, if that is known.
Json upgraded_format_1_result(Json result, const std::string& goal = "");

/// The same for the result of a run, whose log names the chosen model and whose material holds
/// further intervals.
Json upgraded_format_1_run_result(const Json& stored, const RunRecord& run);

/// For a run without a result, from the columns of its history.
DeclaredMetrics format_1_declarations(const RunRecord& run);

}  // namespace fovea
