#pragma once

#include "fovea/data/study/case.h"

namespace fovea {

/// Warnings of what the cases' files hold and no model sees: other pages, and no-data values.
Findings passed_over_findings(const Cases& cases);

}  // namespace fovea
