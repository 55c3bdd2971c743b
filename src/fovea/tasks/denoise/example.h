#pragma once

#include "fovea/base/files/files.h"
#include "fovea/base/json/json.h"

namespace fovea::denoise {

/// Synthetic fluorescence of fibres and beads in noisy/ and clean/, and a recipe.toml.
Json write_example(const Path& folder, int axes, std::int64_t seed);

}  // namespace fovea::denoise
