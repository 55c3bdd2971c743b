#pragma once

#include <cstdint>
#include <vector>

#include "fovea/score/scorer.h"

namespace fovea {

/// By linear interpolation, as NumPy's. `values` must not be empty.
double sorted_quantile(const std::vector<double>& values, double share);
/// The same of values in any order.
double quantile_of(std::vector<double> values, double share);

/// Numbered from 0 in their own order, so that draws do not depend on the order of the rows.
std::vector<std::int64_t> renumbered_groups(const std::vector<std::int64_t>& groups);

/// For each of `metrics`, its two ends, or null.
Json metric_intervals(const Scorer& scorer, const Metrics& metrics, const Resampling& resampling);

}  // namespace fovea
