#include "fovea/tasks/segment/model/objects.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <algorithm>
#include <cmath>

#include "fovea/data/transform/regions.h"

namespace fovea::segment {
namespace {

/// Each voxel is moved this often. From there it goes where the voxel that it has reached goes, and
/// so on: the cost does not grow with an object's radius.
constexpr int kFlowSteps = 8;
constexpr int kDoublings = 6;

/// For each voxel of the foreground, the flat index of the one at which it ends.
at::Tensor ends_of(const at::Tensor& flows, const at::Tensor& starts, const Spacing& spacing) {
  const Index3 sizes = sizes_of(flows);
  const auto flow = flows.accessor<float, 4>();
  const auto first_axis = static_cast<std::size_t>(3 - flows.size(3));
  at::Tensor ends = at::arange(voxel_count(sizes), at::kLong);
  const auto* from = starts.const_data_ptr<std::int64_t>();
  auto* to = ends.data_ptr<std::int64_t>();
  at::parallel_for(0, starts.numel(), 4096, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t start = begin; start < end; ++start) {
      Index3 voxel = voxel_at(from[start], sizes);
      std::array<double, 3> place{};
      std::ranges::copy(voxel, place.begin());
      for (int step = 0; step < kFlowSteps; ++step) {
        const auto here = flow[voxel[0]][voxel[1]][voxel[2]];
        for (std::size_t axis = first_axis; axis < 3; ++axis) {
          place[axis] = std::clamp(place[axis] + (here[axis - first_axis] / spacing[axis]), 0.0,
                                   static_cast<double>(sizes[axis] - 1));
          voxel[axis] = std::llround(place[axis]);
        }
      }
      to[from[start]] = (((voxel[0] * sizes[1]) + voxel[1]) * sizes[2]) + voxel[2];
    }
  });
  for (int doubling = 0; doubling < kDoublings; ++doubling) {
    ends.put_(starts, ends.take(ends.take(starts)));
  }
  return ends.take(starts);
}

/// Numbers the foreground by the places at which it gathers.
at::Tensor basins_of(const at::Tensor& maps, const Spacing& spacing) {
  const at::Tensor starts = (maps.select(3, 0) > 0.5).flatten().nonzero().flatten();
  const at::Tensor ends = ends_of(maps.slice(3, 1).nan_to_num(), starts, spacing);
  const Index3 sizes = sizes_of(maps);
  // Ends a pixel of the network apart are one place.
  Index3 reach{};
  Index3 window{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    reach[axis] = sizes[axis] > 1 ? std::llround(1 / spacing[axis]) : 0;
    window[axis] = (2 * reach[axis]) + 1;
  }
  const at::Tensor marked =
      at::zeros(sizes, at::kFloat).put_(ends, at::ones_like(ends, at::kFloat));
  const at::Tensor places =
      connected_regions(at::max_pool3d(marked.unsqueeze(0), window, 1, reach)[0] > 0);
  return at::zeros(sizes, at::kInt).put_(starts, places.take(ends));
}

/// Sections in neighbouring slices are one object if each holds the other's centre.
at::Tensor basins_by_slice(const at::Tensor& maps, const Spacing& spacing) {
  const at::Tensor numbers = at::zeros(sizes_of(maps), at::kInt);
  std::map<std::int64_t, RegionFacts> before;
  std::int64_t count = 0;
  const auto number_at = [](const at::Tensor& slice, const RegionFacts& facts) {
    return slice.accessor<std::int32_t, 3>()[0][std::llround(facts.centre[1])]
                                            [std::llround(facts.centre[2])];
  };
  for (std::int64_t slice = 0; slice < maps.size(0); ++slice) {
    const at::Tensor own = basins_of(maps.narrow(0, slice, 1), spacing);
    std::map<std::int64_t, std::int64_t> joined;
    std::map<std::int64_t, RegionFacts> sections;
    for (const auto& [number, facts] : region_facts(own)) {
      if (number != 0) {
        const std::int64_t under =
            slice > 0 ? number_at(numbers.narrow(0, slice - 1, 1), facts) : 0;
        joined[number] = under != 0 && number_at(own, before.at(under)) == number ? under : ++count;
        sections[joined[number]] = facts;
      }
    }
    numbers.narrow(0, slice, 1).copy_(relabelled(own, joined, at::kInt));
    before = std::move(sections);
  }
  return numbers;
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

at::Tensor split_objects(const at::Tensor& maps, const Spacing& spacing, double smallest) {
  return without_small_objects(
      maps.size(3) == 4 ? basins_of(maps, spacing) : basins_by_slice(maps, spacing), smallest);
}

}  // namespace fovea::segment
