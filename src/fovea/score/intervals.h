#pragma once

#include <cstdint>
#include <vector>

#include "fovea/score/scorer.h"

namespace fovea {

/// Numbered from 0 by first appearance, so that draws do not depend on what the groups were called.
std::vector<std::int64_t> renumbered_groups(const std::vector<std::int64_t>& groups);

/// For each of `metrics`, its two ends, or null.
Json metric_intervals(const Scorer& scorer, const Metrics& metrics, const Resampling& resampling);

}  // namespace fovea
