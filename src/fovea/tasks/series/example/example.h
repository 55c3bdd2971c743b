#pragma once

#include <cstdint>

#include "fovea/base/files/files.h"
#include "fovea/base/json/json.h"

namespace fovea::series {

/// Synthetic head CT: DICOM files of `patients` for training and a quarter as many for a test,
/// long and wide label tables, and a recipe for each stage.
Json write_head_ct_example(const Path& folder, std::int64_t patients, std::int64_t seed);

}  // namespace fovea::series
