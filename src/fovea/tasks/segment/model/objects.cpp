#include "fovea/tasks/segment/model/objects.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <limits>

#include "fovea/data/transform/axis_filter.h"
#include "fovea/data/transform/regions.h"

namespace fovea::segment {
namespace {

constexpr double kSeedDepth = 0.3;
constexpr double kSeedNearness = 0.6;
/// In the network's pixels. Its transposed convolutions leave ripples, each of which would be a
/// seed.
constexpr double kSmoothing = 0.8;
/// Of a step, so that an object's outermost voxels have nearly no depth even if it is small.
constexpr double kRimShare = 0.75;

at::Tensor distances_from(const std::array<double, 3>& point, const VoxelBox& box,
                          const Spacing& spacing) {
  at::Tensor squares = at::zeros({}, at::kFloat);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const at::Tensor along =
        (at::arange(box.begin[axis], box.end[axis], at::kFloat) - point[axis]) * spacing[axis];
    squares = squares.unsqueeze(-1) + along.square();
  }
  return squares.sqrt_();
}

/// `values` from 0 to 1 inside, and 0 outside.
at::Tensor share_of_greatest(const at::Tensor& values, const at::Tensor& inside) {
  const at::Tensor own = at::where(inside, values, 0);
  return own / own.max().clamp_min(std::numeric_limits<float>::min());
}

/// Numbers the objects that are large enough from 1 on.
at::Tensor without_small_objects(const at::Tensor& numbers, double smallest) {
  std::map<std::int64_t, std::int64_t> kept;
  std::int64_t count = 0;
  for (const auto& [number, facts] : region_facts(numbers)) {
    kept[number] = number != 0 && static_cast<double>(facts.voxels) >= smallest ? ++count : 0;
  }
  return relabelled(numbers, kept, at::kInt);
}

}  // namespace

at::Tensor object_maps(const at::Tensor& numbers, const Spacing& spacing) {
  const Index3 sizes = sizes_of(numbers);
  at::Tensor maps = at::zeros({sizes[0], sizes[1], sizes[2], kObjectMaps}, at::kFloat);
  Spacing steps = spacing;
  steps[0] = sizes[0] > 1 ? steps[0] : steps[1];
  for (const auto& [number, facts] : region_facts(numbers)) {
    if (number == 0) {
      continue;
    }
    const VoxelBox box = facts.box.within(sizes, 1);
    const at::Tensor inside = box.of(numbers) == number;
    const at::Tensor depth = distances_to(inside.logical_not(), steps).nan_to_num_(0, 1e9) -
                             (kRimShare * std::ranges::min(steps));
    // A bent object's centre may lie outside it.
    at::Tensor away = distances_from(facts.centre, box, steps);
    away = away - away.masked_select(inside).min();
    box.of(maps).select(3, 0).add_(share_of_greatest(depth, inside));
    box.of(maps).select(3, 1).add_(inside.to(at::kFloat) - share_of_greatest(away, inside));
  }
  return maps;
}

at::Tensor split_objects(const at::Tensor& maps, const Spacing& spacing, double smallest) {
  at::Tensor smooth = maps.slice(3, 1);
  for (std::int64_t axis = 0; axis < 3; ++axis) {
    smooth = filter_axis(smooth, axis, gaussian_taps(maps.size(axis), kSmoothing / spacing[axis]));
  }
  const at::Tensor foreground = maps.select(3, 0) > 0.5;
  const at::Tensor depth = smooth.select(3, 0);
  const at::Tensor numbers =
      connected_regions(foreground & (depth > kSeedDepth) & (smooth.select(3, 1) > kSeedNearness));
  flood_from_seeds(numbers, -depth, foreground);
  // A region without a seed is an object all the same.
  const at::Tensor rest = connected_regions(foreground & (numbers == 0));
  return without_small_objects(at::where(rest != 0, rest + numbers.max(), numbers), smallest);
}

}  // namespace fovea::segment
