#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "fovea/score/scorer.h"

namespace fovea {

/// By linear interpolation, as NumPy's. `values` must not be empty.
double sorted_quantile(const std::vector<double>& values, double share);
/// The same of values in any order.
double quantile_of(std::vector<double> values, double share);

/// Numbered from 0 in their own order, so that draws do not depend on the order of the rows.
std::vector<std::int64_t> renumbered_groups(const std::vector<std::int64_t>& groups);

/// Calls `measure` for each draw of the bootstrap, on any thread, with how often each row came up.
void for_each_resample(
    const Resampling& resampling,
    const std::function<void(std::int64_t draw, std::span<const double> counts)>& measure);

/// Between the 2.5th and the 97.5th percentile of those values that are defined, if any is.
std::optional<std::pair<double, double>> central_range(std::vector<double> values);

/// For each of `metrics`, its two ends, or null.
Json metric_intervals(const Scorer& scorer, const Metrics& metrics, const Resampling& resampling);

}  // namespace fovea
