#pragma once

#include <cstdint>

#include "fovea/base/json/json.h"
#include "fovea/tasks/segment/options.h"

namespace fovea::segment {

/// Synthetic scans with their masks, and a recipe.toml.
Json write_example(const Path& folder, const Options& options, std::int64_t seed);

}  // namespace fovea::segment
