#include "fovea/tasks/segment/training/flows.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <queue>

#include "fovea/data/transform/regions.h"

namespace fovea::segment {
namespace {

constexpr double kUnreached = std::numeric_limits<double>::infinity();

/// Sethian's fast marching, over the voxels whose speed is above zero.
class March {
 public:
  March(const at::Tensor& speeds, const Spacing& spacing)
      : speeds_(speeds.contiguous()),
        sizes_(sizes_of(speeds)),
        spacing_(spacing),
        times_(speeds.numel(), kUnreached) {}

  /// [depth, height, width, 3]: for each voxel that is reached, the direction back to `start`.
  at::Tensor directions_to(std::int64_t start) {
    at::Tensor directions = at::zeros({sizes_[0], sizes_[1], sizes_[2], 3}, at::kFloat);
    auto* components = directions.data_ptr<float>();
    const auto* speeds = speeds_.const_data_ptr<float>();
    using Front = std::pair<double, std::int64_t>;
    std::priority_queue<Front, std::vector<Front>, std::greater<>> front;
    for (front.emplace(0, start); !front.empty();) {
      const auto [time, voxel] = front.top();
      front.pop();
      if (times_[voxel] != kUnreached) {
        continue;
      }
      for (const Upwind& from : upwind(voxel)) {
        components[(3 * voxel) + from.axis] = static_cast<float>(
            from.side * std::max(time - from.time, 0.0) / spacing_[from.axis] * speeds[voxel]);
      }
      times_[voxel] = time;
      for_neighbours(voxel, sizes_, [&](std::int64_t next, std::size_t /*axis*/) {
        if (times_[next] == kUnreached && speeds[next] > 0) {
          front.emplace(arrival(next, speeds[next]), next);
        }
      });
    }
    return directions;
  }

 private:
  /// The neighbour along an axis that was reached first.
  struct Upwind {
    double time = kUnreached;
    std::size_t axis = 0;
    int side = 0;
  };

  /// The earliest first.
  std::array<Upwind, 3> upwind(std::int64_t voxel) const {
    std::array<Upwind, 3> found = {{{.axis = 0}, {.axis = 1}, {.axis = 2}}};
    for_neighbours(voxel, sizes_, [&](std::int64_t next, std::size_t axis) {
      if (times_[next] < found[axis].time) {
        found[axis] = {times_[next], axis, next < voxel ? -1 : 1};
      }
    });
    std::ranges::sort(found, {}, &Upwind::time);
    return found;
  }

  /// The time at which the gradient's length is 1 / speed.
  double arrival(std::int64_t voxel, double speed) const {
    double time = kUnreached;
    double weights = 0;
    double firsts = 0;
    double seconds = -1 / (speed * speed);
    for (const Upwind& from : upwind(voxel)) {
      if (from.time < time) {
        const double weight = 1 / (spacing_[from.axis] * spacing_[from.axis]);
        weights += weight;
        firsts += weight * from.time;
        seconds += weight * from.time * from.time;
        time =
            (firsts + std::sqrt(std::max((firsts * firsts) - (weights * seconds), 0.0))) / weights;
      }
    }
    return time;
  }

  at::Tensor speeds_;
  Index3 sizes_;
  Spacing spacing_;
  std::vector<double> times_;
};

/// The voxel nearest to the centre of mass among the deeper half: that of a bent object may lie
/// outside it.
std::int64_t centre_of(const RegionFacts& facts, const VoxelBox& box, const at::Tensor& depth,
                       const Spacing& spacing) {
  at::Tensor squares = at::zeros({}, at::kFloat);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const at::Tensor along = at::arange(box.begin[axis], box.end[axis], at::kFloat);
    squares = squares.unsqueeze(-1) + ((along - facts.centre[axis]) * spacing[axis]).square();
  }
  return squares.masked_fill_(2 * depth < depth.max(), kUnreached).argmin().item<std::int64_t>();
}

void add_flows(const at::Tensor& numbers, const Spacing& spacing, const at::Tensor& flows) {
  for (const auto& [number, facts] : region_facts(numbers)) {
    if (number != 0) {
      const VoxelBox box = facts.box.within(sizes_of(numbers), 1);
      const at::Tensor depth = distances_to(box.of(numbers) != number, spacing).nan_to_num_(0, 1);
      const at::Tensor directions =
          March(depth, spacing).directions_to(centre_of(facts, box, depth, spacing));
      box.of(flows).add_(directions.slice(3, 3 - flows.size(3)));
    }
  }
}

}  // namespace

at::Tensor object_flows(const at::Tensor& numbers, const Spacing& spacing, std::int64_t axes) {
  at::Tensor flows = at::zeros({numbers.size(0), numbers.size(1), numbers.size(2), axes});
  const std::int64_t together = axes == 3 ? numbers.size(0) : 1;
  for (std::int64_t slice = 0; slice < numbers.size(0); slice += together) {
    add_flows(numbers.narrow(0, slice, together),
              {axes == 3 ? spacing[0] : 1, spacing[1], spacing[2]},
              flows.narrow(0, slice, together));
  }
  return flows;
}

at::Tensor turned_flows(const at::Tensor& flows, const Warp& warp, const Spacing& spacing) {
  const std::int64_t axes = flows.size(0);
  std::vector<double> entries;
  for (std::int64_t to = 3 - axes; to < 3; ++to) {
    for (std::int64_t from = 3 - axes; from < 3; ++from) {
      entries.push_back(spacing[to] * warp.matrix[2 - to][2 - from] / spacing[from]);
    }
  }
  const at::Tensor turned =
      at::tensor(entries, at::kFloat).view({axes, axes}).mm(flows.flatten(1)).view_as(flows);
  // A zoom must not change their length.
  return turned * (flows.square().sum(0) / turned.square().sum(0).clamp_min_(1e-12)).sqrt_();
}

}  // namespace fovea::segment
