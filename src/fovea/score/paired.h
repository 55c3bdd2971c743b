#pragma once

#include "fovea/score/scorer.h"

namespace fovea {

/// Of two finished scorers whose rows are the same cases in the same order. For each metric that
/// both give: `a`, `b`, their `difference` a - b, its 95 % `interval`, a two-sided `p_value`, and
/// the `test` behind those two.
Json paired_differences(const Scorer& a, const Scorer& b, const Resampling& resampling);

}  // namespace fovea
