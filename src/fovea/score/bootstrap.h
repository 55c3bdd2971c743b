#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "fovea/base/random.h"

namespace fovea {

/// Numbered from 0 by first appearance, so that draws do not depend on what the groups were called.
/// Without `groups`, each of the rows is its own.
std::vector<std::int64_t> renumbered_groups(const std::vector<std::int64_t>& groups,
                                            std::int64_t rows);

/// How often each row comes up when as many groups as there are are drawn with replacement.
std::vector<double> resampled_counts(const std::vector<std::int64_t>& groups,
                                     std::int64_t group_count, Key key);

/// The ends of the middle 95 % of the values that are not NaN; empty if there are none.
std::vector<double> percentile_interval(std::vector<double> values);

/// From how often each row is taken to a score.
using Statistic = std::function<double(const std::vector<double>& counts)>;

/// The 95 % interval of a statistic over rows that are drawn by group. Empty for one group.
std::vector<double> bootstrap_interval(const std::vector<std::int64_t>& groups, int resamples,
                                       std::int64_t seed, const Statistic& statistic);
/// The same for the mean of the values that are not NaN. `groups` may be empty.
std::vector<double> interval_of_mean(const std::vector<double>& values,
                                     const std::vector<std::int64_t>& groups, std::int64_t seed);

}  // namespace fovea
