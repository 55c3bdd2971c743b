#pragma once

#include "fovea/report/material.h"
#include "fovea/report/scores/declared_metrics.h"

namespace fovea {

// Tables that set scores beside one another.

/// Of one column under a result's `by`.
TextTable subgroup_table(const std::string& column, const Json& subgroups,
                         const DeclaredMetrics& declared);

/// Of a result's `fusion`: each input alone, and what the other adds to it.
TextTable input_table(const Json& fusion, const DeclaredMetrics& declared);

/// Whether this is the result of `compare`.
bool is_comparison(const Json& result);
TextTable difference_table(const Json& result);

}  // namespace fovea
