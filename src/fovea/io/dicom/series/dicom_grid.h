// From the poses of slices to a regular grid.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fovea/io/dicom/dicom_settings.h"

namespace fovea {

/// Of one slice, or only its pixel size if it is not placed. Empty without a pixel size.
std::optional<Geometry> slice_geometry(const SlicePose& pose);

/// Why placed slices, by rising position, are no regular grid; empty if they are one.
/// `side` is the larger of their height and width.
std::string irregularity(const std::vector<SlicePose>& poses, std::int64_t side);

/// Of slices without an irregularity().
std::optional<Geometry> stack_geometry(const std::vector<SlicePose>& poses);

}  // namespace fovea
