#pragma once

#include <cstdint>

#include "fovea/data/study/study.h"

namespace fovea::classify {

/// A `feature_leak` for each feature column that predicts a label almost without error.
Findings feature_leaks(const Study& study);

/// An error for each of those images whose channels cannot be made into `channels`.
Findings channel_faults(const Study& study, const Indices& indices, std::int64_t channels);

/// The channels of a network's input for these images: 3, unless most have more than RGB or two.
std::int64_t usual_channels(const Study& study);

}  // namespace fovea::classify
