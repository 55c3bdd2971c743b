// The regions of label maps. All tensors are [depth, height, width]; labels are uint8 or int32.
// Neighbours share a face.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <map>

#include "fovea/data/box.h"

namespace fovea {

struct RegionFacts {
  std::int64_t voxels = 0;
  VoxelBox box;
  /// The mean index of its voxels.
  std::array<double, 3> centre{};
  /// Those that it shares with other labels, across each axis.
  Index3 faces{};
  /// Its voxels whose neighbours before them in the slice, above and on the left, are its own.
  std::int64_t solid = 0;
};

/// For each label that occurs, 0 too.
std::map<std::int64_t, RegionFacts> region_facts(const at::Tensor& labels);

/// `labels` with each replaced by its entry in `replacements`, if it has one, as `type`.
at::Tensor relabelled(const at::Tensor& labels,
                      const std::map<std::int64_t, std::int64_t>& replacements,
                      at::ScalarType type);

/// The exact distance from each voxel to the nearest that is `marked`, as float32; infinite if
/// there is none.
at::Tensor distances_to(const at::Tensor& marked, const Spacing& spacing);

/// The `marked` voxels with a neighbour that is not. Beyond the edge nothing is marked, but depth
/// counts only if `has_depth`.
at::Tensor surface_of(const at::Tensor& marked, bool has_depth);

/// int32: the connected regions of `marked`, numbered from 1 in the order of their first voxels.
at::Tensor connected_regions(const at::Tensor& marked);

/// `marked`, and whatever it cuts off from the faces of the volume.
at::Tensor with_holes_filled(const at::Tensor& marked);

}  // namespace fovea
