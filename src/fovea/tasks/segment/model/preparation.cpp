#include "fovea/tasks/segment/model/preparation.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>

#include "fovea/data/transform/regions.h"

namespace fovea::segment {
namespace {

/// Makes slices run to the head, rows to the front and columns to the right, as nearly as the
/// scan's own axes allow.
infer::View anatomical_turn(const Geometry& geometry) {
  const auto cosine = [&](std::int64_t stored, std::size_t wanted) {
    const Vector3& step = geometry.steps[2 - stored];
    return step[2 - wanted] / length(step);
  };
  const auto fit = [&](const std::vector<std::int64_t>& order) {
    return std::abs(cosine(order[0], 0)) + std::abs(cosine(order[1], 1)) +
           std::abs(cosine(order[2], 2));
  };
  infer::View turn{.from = {0, 1, 2}, .to = {0, 1, 2}};
  for (std::vector<std::int64_t> order = turn.from; std::ranges::next_permutation(order).found;) {
    turn.from = fit(order) > fit(turn.from) ? order : turn.from;
  }
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (cosine(turn.from[axis], axis) < 0) {
      turn.mirrored.push_back(turn.from[axis]);
    }
  }
  return turn;
}

std::optional<std::size_t> thick_axis(const Spacing& spacing) {
  const auto coarsest = std::ranges::max_element(spacing);
  const bool is_thick = *coarsest > kThickSliceRatio * std::ranges::min(spacing) &&
                        std::ranges::count(spacing, *coarsest) == 1;
  return is_thick ? std::optional(coarsest - spacing.begin()) : std::nullopt;
}

/// In float64, slice by slice, as a large offset would drown the spread in float32.
std::pair<double, double> mean_and_deviation(const at::Tensor& values, const at::Tensor& counted) {
  const auto average = [&](const auto& term) {
    double sum = 0;
    double count = 0;
    for (std::int64_t slice = 0; slice < values.size(0); ++slice) {
      const at::Tensor own =
          counted.defined() ? values[slice].masked_select(counted[slice]) : values[slice];
      sum += term(own.to(at::kDouble)).sum().template item<double>();
      count += static_cast<double>(own.numel());
    }
    return sum / std::max(count, 1.0);
  };
  const double mean = average([](const at::Tensor& own) { return own; });
  return {mean, std::sqrt(average([&](const at::Tensor& own) { return (own - mean).square_(); }))};
}

void normalize_channel(const at::Tensor& values, const ChannelRule& rule,
                       const at::Tensor& has_data, const at::Tensor& body) {
  double shift = rule.mean;
  double scale = rule.standard_deviation;
  if (rule.scheme == "stored") {
    values.clamp_(rule.low, rule.high);
  } else if (rule.scheme == "extremes") {
    shift = values.min().item<double>();
    scale = values.max().item<double>() - shift;
  } else {
    std::tie(shift, scale) = mean_and_deviation(values, rule.scheme == "body" ? body : has_data);
  }
  values.sub_(shift).div_(std::max(scale, kLeastDeviation));
  if (rule.scheme == "body") {
    values.mul_(body);
  }
}

/// The axes that shrink most go first, which leaves the least work for the others.
at::Tensor resampled_values(at::Tensor values, const std::array<AxisTaps, 3>& taps) {
  const auto [lowest, highest] = std::pair(values.amin({0, 1, 2}), values.amax({0, 1, 2}));
  Index3 axes = {0, 1, 2};
  std::ranges::stable_sort(axes, {}, [&](std::int64_t axis) {
    return static_cast<double>(taps[axis].size()) / static_cast<double>(values.size(axis));
  });
  for (const std::int64_t axis : axes) {
    values = filter_axis(values, axis, taps[axis]);
  }
  // Splines overshoot.
  return values.clamp_(lowest, highest);
}

}  // namespace

Spacing stored_spacing(const ImageFacts& facts) {
  const Vector3 across_first = facts.described.place.geometry.value_or(Geometry()).spacing();
  return {across_first[2], across_first[1], across_first[0]};
}

bool is_patient_volume(const ImageFacts& facts) {
  const std::optional<Geometry>& geometry = facts.described.place.geometry;
  return facts.frames > 1 && geometry && geometry->is_anatomical;
}

ScanGrid::ScanGrid(const ImageFacts& facts, const GridRule& rule)
    : turn{.from = {0, 1, 2}, .to = {0, 1, 2}}, antialiases(rule.antialiases) {
  if (rule.reorients && is_patient_volume(facts)) {
    turn = anatomical_turn(*facts.described.place.geometry);
  }
  const std::vector<std::int64_t> turned = turn.from;
  const Index3 stored_sizes = {facts.frames, facts.height, facts.width};
  const bool has_spacing = rule.is_physical && facts.described.place.geometry;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    // An image has only its own plane.
    turn.from[axis] =
        facts.frames == 1 && rule.spacing[0] == 0 ? axis : turned[rule.axis_order[axis]];
    sizes[axis] = stored_sizes[turn.from[axis]];
    spacing[axis] = has_spacing ? stored_spacing(facts)[turn.from[axis]] : rule.usual_spacing[axis];
    wanted_spacing[axis] = rule.spacing[axis] > 0 ? rule.spacing[axis] : spacing[axis];
  }
  crop.end = sizes;
}

Index3 ScanGrid::resampled_sizes() const {
  Index3 resampled = crop.sizes();
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const double size = spacing[axis] / wanted_spacing[axis] * static_cast<double>(resampled[axis]);
    resampled[axis] = std::llrint(std::clamp(size, 1.0, static_cast<double>(kMaxImageSide)));
  }
  return resampled;
}

std::array<AxisTaps, 3> ScanGrid::taps(Interpolation interpolation, bool is_back) const {
  const Index3 from = is_back ? resampled_sizes() : crop.sizes();
  const Index3 to = is_back ? crop.sizes() : resampled_sizes();
  std::optional<std::size_t> thick = thick_axis(is_back ? wanted_spacing : spacing);
  thick = thick ? thick : thick_axis(is_back ? spacing : wanted_spacing);
  std::array<AxisTaps, 3> all;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    all[axis] = resampling_taps(from[axis], to[axis],
                                axis == thick ? Interpolation::nearest : interpolation,
                                antialiases && interpolation == Interpolation::cubic);
  }
  return all;
}

at::Tensor prepare_scan(const Scan& scan, const Preparation& preparation, ScanGrid& grid) {
  // ATen cannot mirror 16 bits, and what follows works in place.
  at::Tensor values = grid.turn.apply(scan.pixels.to(at::kFloat));
  values = values.is_alias_of(scan.pixels) ? values.clone(at::MemoryFormat::Contiguous)
                                           : values.contiguous();
  at::Tensor body;
  if (preparation.grid.crops_zeros) {
    body = values.any(3);
    if (const auto regions = region_facts(body.to(at::kByte)); regions.contains(1)) {
      grid.crop = regions.at(1).box;
    }
    body = grid.crop.of(body);
    values = grid.crop.of(values);
  }
  if (std::ranges::count(preparation.intensities, "body", &ChannelRule::scheme) > 0) {
    body = with_holes_filled(body);
  }
  const at::Tensor has_data = scan.missing.defined()
                                  ? grid.crop.of(grid.turn.apply(scan.missing.logical_not()))
                                  : at::Tensor();
  for (std::int64_t channel = 0; channel < preparation.channels(); ++channel) {
    normalize_channel(values.select(3, channel), preparation.intensities[channel], has_data, body);
  }
  return grid.resampled_sizes() == grid.crop.sizes()
             ? values.contiguous()
             : resampled_values(std::move(values), grid.taps(Interpolation::cubic));
}

}  // namespace fovea::segment
