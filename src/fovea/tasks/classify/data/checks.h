#pragma once

#include "fovea/data/study/study.h"

namespace fovea::classify {

/// A `feature_leak` for each feature column that predicts a label almost without error.
Findings feature_leaks(const Study& study);

/// A finding if the classes look like several labels in a cell: "a|b" beside "a" and "b".
Findings joined_labels(const Study& study);

}  // namespace fovea::classify
