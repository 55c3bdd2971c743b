#pragma once

#include <cstdint>

#include "fovea/data/study/study.h"

namespace fovea::classify {

/// An error for each of those images whose channels cannot be made into `channels`, and a warning
/// where that drops a band of data or makes one up.
Findings channel_findings(const Study& study, const Indices& indices, std::int64_t channels);

/// The channels of a network's input for these images: 3, unless most have more than RGB or two.
std::int64_t usual_channels(const Study& study);

}  // namespace fovea::classify
