#pragma once

#include <vector>

#include "fovea/data/study/data_options.h"
#include "fovea/data/study/study.h"

namespace fovea {

/// Sets each case's `patient`, and the study's `grouped_by`. Gives the sets of cases that the same
/// patient, or another usual column, ties together. A case for which a column or pattern gives no
/// patient is an error if `is_strict`.
std::vector<Indices> find_patients(Study& study, const DataOptions& data, bool is_strict);

/// The cases that share a key, for each key that is not empty.
std::vector<Indices> cases_by_key(const std::vector<std::string>& keys);

/// A warning for each unused column that looks like ids, and has one of them in several subsets.
Findings crossing_id_columns(const Study& study, const std::vector<std::optional<Subset>>& subsets);

}  // namespace fovea
