#pragma once

#include <cstdint>

#include "fovea/base/files/files.h"
#include "fovea/base/json/json.h"

namespace fovea::superres {

/// Synthetic 16-bit micrographs, and a recipe for them.
Json write_example(const Path& folder, std::int64_t seed);

}  // namespace fovea::superres
