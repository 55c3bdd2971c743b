// DICOM SEG and RTSTRUCT.
#pragma once

#include <optional>

#include "fovea/io/mask/mask.h"

namespace fovea {

/// False too for a file that cannot be read, which is left for read_image() to report.
bool is_dicom_mask(const Path& path);

/// The UIDs of the series that it says it was drawn on.
std::vector<std::string> series_under_dicom_mask(const Path& path);

/// Labels are the numbers of the segments or regions, and the smaller one wins where two overlap.
/// Throws InputError, with the path, also if the mask does not lie on the scan.
Mask read_dicom_mask(const Path& path, const std::optional<VoxelGrid>& scan);

}  // namespace fovea
