#pragma once

#include <cstdint>

#include "fovea/base/files/files.h"
#include "fovea/base/json/json.h"

namespace fovea::classify {

/// Synthetic ultrasound in a folder per class: normal tissue, cysts and solid masses.
Json write_lesion_example(const Path& folder, std::int64_t seed);

/// Synthetic thyroid scans with paired serology, an unpaired pool, and a recipe for each stage.
Json write_thyroid_example(const Path& folder, std::int64_t seed);

}  // namespace fovea::classify
