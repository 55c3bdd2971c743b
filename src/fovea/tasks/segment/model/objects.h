// Touching objects: beside the foreground, the network learns how deep inside its object a voxel
// lies and how near to that object's centre. Where both are high, a watershed starts.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>

#include "fovea/data/box.h"

namespace fovea::segment {

inline constexpr std::int64_t kObjectMaps = 2;

/// float32 [depth, height, width, kObjectMaps]. Within each object, both run from 0 to 1.
at::Tensor object_maps(const at::Tensor& numbers, const Spacing& spacing);

/// From [depth, height, width, 1 + kObjectMaps], the foreground's probability and the maps, to
/// int32 numbers from 1. Objects of fewer than `smallest` voxels are dropped. `spacing` is in the
/// network's pixels.
at::Tensor split_objects(const at::Tensor& maps, const Spacing& spacing, double smallest);

}  // namespace fovea::segment
