#pragma once

#include <ATen/core/Tensor.h>

#include <algorithm>
#include <array>
#include <cstdint>

namespace fovea {

/// Slices, rows and columns. An image is a volume of one slice.
using Index3 = std::array<std::int64_t, 3>;
/// From a voxel to the next, in the same order.
using Spacing = std::array<double, 3>;

/// Of the first three axes.
inline Index3 sizes_of(const at::Tensor& values) {
  return {values.size(0), values.size(1), values.size(2)};
}

inline std::int64_t voxel_count(const Index3& sizes) { return sizes[0] * sizes[1] * sizes[2]; }

/// The voxel with this flat index.
inline Index3 voxel_at(std::int64_t flat, const Index3& sizes) {
  return {flat / (sizes[1] * sizes[2]), flat / sizes[2] % sizes[1], flat % sizes[2]};
}

/// Calls `visit(neighbour, axis)` for each voxel that shares a face. Indices are flat.
void for_neighbours(std::int64_t voxel, const Index3& sizes, const auto& visit) {
  std::int64_t stride = 1;
  for (std::size_t axis = 3; axis-- > 0; stride *= sizes[axis]) {
    const std::int64_t index = voxel / stride % sizes[axis];
    if (index > 0) {
      visit(voxel - stride, axis);
    }
    if (index + 1 < sizes[axis]) {
      visit(voxel + stride, axis);
    }
  }
}

/// The voxels from `begin` up to `end`.
struct VoxelBox {
  Index3 begin{};
  Index3 end{};

  Index3 sizes() const { return {end[0] - begin[0], end[1] - begin[1], end[2] - begin[2]}; }

  VoxelBox with(const VoxelBox& other) const {
    VoxelBox both;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      both.begin[axis] = std::min(begin[axis], other.begin[axis]);
      both.end[axis] = std::max(end[axis], other.end[axis]);
    }
    return both;
  }

  /// Grown by `margin` on every side, and then cut to a volume of these sizes.
  VoxelBox within(const Index3& whole, std::int64_t margin = 0) const {
    VoxelBox inside;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      inside.begin[axis] = std::clamp<std::int64_t>(begin[axis] - margin, 0, whole[axis]);
      inside.end[axis] = std::clamp(end[axis] + margin, inside.begin[axis], whole[axis]);
    }
    return inside;
  }

  /// A view of this part of the first three axes.
  at::Tensor of(const at::Tensor& values) const {
    return values.slice(0, begin[0], end[0]).slice(1, begin[1], end[1]).slice(2, begin[2], end[2]);
  }
};

}  // namespace fovea
