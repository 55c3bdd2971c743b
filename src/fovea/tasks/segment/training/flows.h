// What the network learns for touching objects; model/objects.h follows it back.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>

#include "fovea/data/box.h"
#include "fovea/data/transform/warp.h"

namespace fovea::segment {

/// float32 [depth, height, width, axes]: unit vectors in space along the quickest way to the
/// object's centre, on which depth gives speed. So the way stays inside an object of any shape.
/// With two axes, each slice's sections have centres of their own.
at::Tensor object_flows(const at::Tensor& numbers, const Spacing& spacing, std::int64_t axes);

/// `flows` [axes, ...] as they point once `warp` has moved their voxels.
at::Tensor turned_flows(const at::Tensor& flows, const Warp& warp, const Spacing& spacing);

}  // namespace fovea::segment
