#pragma once

#include <cstdint>

#include "fovea/base/files/files.h"
#include "fovea/base/json/json.h"

namespace fovea::detect {

/// Writes synthetic harbours with ships and containers in DOTA's layout: small images to train and
/// validate on, one larger scene to tile, and a recipe.
Json write_example(const Path& folder, std::int64_t seed);

}  // namespace fovea::detect
