#pragma once

#include <vector>

#include "fovea/data/study/audit/duplicates.h"
#include "fovea/data/study/study.h"

namespace fovea {

/// Adds the findings about duplicates, and gives the sets that belong on one side of a split.
/// With `adapts`, a set whose images all look alike gets a higher threshold.
std::vector<Indices> audit_duplicates(Study& study, std::vector<Signature> signatures, bool adapts);

}  // namespace fovea
