#pragma once

#include <cstdint>
#include <vector>

#include "fovea/tasks/classify/data/study.h"

namespace fovea::classify {

/// A `split_leak` for each list of `patients` whose records the user put in different subsets.
std::vector<Finding> patient_leaks(const Catalog& catalog,
                                   const std::vector<std::vector<std::int64_t>>& patients);

/// A `feature_leak` for each feature column that predicts a label almost without error.
std::vector<Finding> feature_leaks(const Study& study);

/// A `rare_class` for each class with under five samples, or with none among `scored` (unless
/// that is empty).
std::vector<Finding> rare_classes(const Study& study, const std::vector<std::int64_t>& scored);

/// An `unreadable` error for each image whose channels cannot be made into `channels`.
std::vector<Finding> channel_faults(const Study& study, std::int64_t channels);

/// The channels of a network's input for these images: 3, unless most have more than RGB or two.
std::int64_t usual_channels(const Study& study);

/// The study's own findings, then feature_leaks(), rare_classes() and channel_faults().
std::vector<Finding> all_findings(const Study& study, const std::vector<std::int64_t>& scored,
                                  std::int64_t channels);

}  // namespace fovea::classify
