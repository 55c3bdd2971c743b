// Touching objects: beside the foreground, the network learns in which direction each voxel's way
// to its object's centre starts. Voxels that this flow carries to one place are one object, as in
// Cellpose (Stringer et al., 2021). A flow has a component for each of the network's axes.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>

#include "fovea/data/box.h"

namespace fovea::segment {

/// From [depth, height, width, 1 + axes], the foreground's probability and the flow, to int32
/// numbers from 1. With two axes, objects are found in each slice and then joined. Those of fewer
/// than `smallest` voxels are dropped. `spacing` is in the network's pixels.
at::Tensor split_objects(const at::Tensor& maps, const Spacing& spacing, double smallest);

}  // namespace fovea::segment
