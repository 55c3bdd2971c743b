#include "fovea/tasks/segment/model/stages.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "fovea/base/error.h"

namespace fovea::segment {
namespace {

constexpr std::int64_t kShortestHalvedSide = 8;
// A stage is not worth its cost for one short axis.
constexpr std::int64_t kShortestSideHalvedAlone = 12;
constexpr std::int64_t kLargestWidth3d = 320;

bool is_near_finest(double spacing, double finest) { return spacing < 2 * finest; }

std::vector<std::size_t> axes_to_halve(const nn::PerAxis& sides,
                                       const std::vector<double>& spacing) {
  std::vector<std::size_t> axes;
  double finest = std::numeric_limits<double>::infinity();
  for (std::size_t axis = 0; axis < sides.size(); ++axis) {
    if (sides[axis] >= kShortestHalvedSide) {
      axes.push_back(axis);
      finest = std::min(finest, spacing[axis]);
    }
  }
  std::erase_if(axes, [&](std::size_t axis) { return !is_near_finest(spacing[axis], finest); });
  if (axes.size() == 1 && sides[axes.front()] < kShortestSideHalvedAlone) {
    axes.clear();
  }
  return axes;
}

}  // namespace

nn::PerAxis NetworkPlan::side_multiples() const {
  nn::PerAxis multiples(axes(), 1);
  for (const Stage& stage : stages) {
    std::ranges::transform(multiples, stage.stride, multiples.begin(), std::multiplies());
  }
  return multiples;
}

std::vector<Stage> plan_stages(nn::PerAxis patch, std::vector<double> spacing,
                               std::int64_t first_width, std::int64_t widest) {
  const std::size_t axes = patch.size();
  const auto is_length = [](double value) { return value > 0 && std::isfinite(value); };
  if (axes < 2 || axes > 3 || spacing.size() != axes || !std::ranges::all_of(spacing, is_length)) {
    throw InputError("a patch of {} with a spacing of {}: expected 2 or 3 positive numbers in both",
                     fmt::join(patch, " x "), fmt::join(spacing, " x "));
  }
  if (axes_to_halve(patch, spacing).empty()) {
    throw InputError("a patch of {} is too small for a U-Net, which must halve it",
                     fmt::join(patch, " x "));
  }

  std::vector<Stage> stages;
  Stage stage{.width = first_width, .kernel = nn::PerAxis(axes, 1), .stride = nn::PerAxis(axes, 1)};
  while (true) {
    const std::vector<std::size_t> halved = axes_to_halve(patch, spacing);
    const double finest = std::ranges::min(spacing);
    for (std::size_t axis = 0; axis < axes; ++axis) {
      // The deepest stage sees along every axis.
      if (halved.empty() || is_near_finest(spacing[axis], finest)) {
        stage.kernel[axis] = 3;
      }
    }
    stages.push_back(stage);
    if (halved.empty()) {
      return stages;
    }
    stage.width = std::min({2 * stage.width, widest, axes == 2 ? kLargestWidth : kLargestWidth3d});
    stage.stride.assign(axes, 1);
    for (const std::size_t axis : halved) {
      stage.stride[axis] = 2;
      patch[axis] = (patch[axis] + 1) / 2;
      spacing[axis] *= 2;
    }
  }
}

}  // namespace fovea::segment
