#pragma once

#include <cstdint>

#include "fovea/base/files/files.h"
#include "fovea/base/json/json.h"

namespace fovea::diffusion {

/// Synthetic collisions in train/ and val/, with their grid and a recipe. Each condition is an
/// elliptic blob, and its spectrum has v2 = (0.4 - 0.1 label) * eccentricity, along the short axis.
Json write_example(const Path& folder, std::int64_t side, std::int64_t conditions,
                   std::int64_t seed);

}  // namespace fovea::diffusion
