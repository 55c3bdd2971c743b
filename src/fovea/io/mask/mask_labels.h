// The steps of read_mask(). They throw InputError with the cause but no path.
#pragma once

#include "fovea/io/mask/mask.h"

namespace fovea {

/// Of an image that was read `as_labels`. Its pixels may be overwritten.
Mask labels_of(const Image& image);

/// The reverse for colour codes: uint8 [frames, height, width, 3].
at::Tensor colours_of_labels(const at::Tensor& labels);

/// Resampled by nearest neighbour if the grids differ. It then has the scan's place.
Mask on_scan_grid(Mask mask, const VoxelGrid& scan);

}  // namespace fovea
