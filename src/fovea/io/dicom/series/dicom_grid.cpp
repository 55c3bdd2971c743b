#include "fovea/io/dicom/series/dicom_grid.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "fovea/base/text/text.h"
#include "fovea/io/dicom/series/dicom_stacks.h"

namespace fovea {
namespace {

/// In pixels: how far a slice may be from where the grid puts it.
constexpr double kInPlaneSlack = 0.25;

Vector3 way_between(const Vector3& from, const Vector3& to) {
  return {to[0] - from[0], to[1] - from[1], to[2] - from[2]};
}

Vector3 times(const Vector3& vector, double factor) {
  return {vector[0] * factor, vector[1] * factor, vector[2] * factor};
}

std::string unlike_planes(const std::vector<SlicePose>& poses, double side) {
  const SlicePose& first = poses.front();
  const auto size_text = [](const SlicePose& pose) {
    return pose.spacing ? fmt::format("{:g} x {:g} mm", (*pose.spacing)[0], (*pose.spacing)[1])
                        : "no stated size";
  };
  for (const SlicePose& pose : poses) {
    for (std::size_t axis = 0; axis < 2; ++axis) {
      if (pose.spacing.has_value() != first.spacing.has_value() ||
          (pose.spacing &&
           std::abs(((*pose.spacing)[axis] / (*first.spacing)[axis]) - 1) * side > kInPlaneSlack)) {
        return fmt::format("pixels of {} and of {}", size_text(first), size_text(pose));
      }
      const double turn = length(way_between((*first.plane)[axis], (*pose.plane)[axis]));
      if (turn * side > kInPlaneSlack) {
        return fmt::format("slices that are turned by {:.2f} degrees against each other",
                           turn * 180 / std::numbers::pi);
      }
    }
  }
  return "";
}

std::string sideways_shift(const std::vector<SlicePose>& poses) {
  constexpr double kRounding = 0.1;
  constexpr double kRoundingOfDirections = 2e-4;
  const SlicePose& first = poses.front();
  const Vector3 normal = first.normal();
  const double slack =
      std::max(first.spacing ? kInPlaneSlack * std::ranges::min(*first.spacing) : 0, kRounding);
  double worst = 0;
  double angle = 0;
  for (const SlicePose& pose : poses) {
    const Vector3 way = way_between(*first.corner, *pose.corner);
    const double shift = length(cross(way, normal));
    if (shift > slack + (kRoundingOfDirections * length(way)) && shift > worst) {
      worst = shift;
      angle = std::atan2(shift, dot(way, normal)) * 180 / std::numbers::pi;
    }
  }
  return worst == 0 ? ""
                    : fmt::format(
                          "a gantry tilt of {:.1f} degrees, or slices that shift sideways, "
                          "by up to {:.1f} mm",
                          angle, worst);
}

std::string uneven_steps(const std::vector<SlicePose>& poses) {
  const Vector3 normal = poses.front().normal();
  std::vector<double> positions(poses.size());
  std::ranges::transform(poses, positions.begin(),
                         [&](const SlicePose& pose) { return dot(*pose.corner, normal); });
  std::vector<double> steps(positions.size());
  std::adjacent_difference(positions.begin(), positions.end(), steps.begin());
  const auto [least, most] = std::minmax_element(steps.begin() + 1, steps.end());
  if (*least <= kSamePosition) {
    return fmt::format("two slices at {:.2f} mm", positions[least - steps.begin()]);
  }
  if (are_evenly_spaced(positions)) {
    return "";
  }
  return fmt::format("uneven steps of {:.2f} to {:.2f} mm (are slices missing after {:.2f} mm?)",
                     *least, *most, positions[most - steps.begin() - 1]);
}

}  // namespace

std::optional<Geometry> slice_geometry(const SlicePose& pose) {
  if (!pose.spacing) {
    return std::nullopt;
  }
  const auto [across, down] = *pose.spacing;
  if (!pose.is_placed()) {
    return geometry_of_spacing({across, down, pose.depth.value_or(1)});
  }
  return Geometry{.steps = {between_lps_and_ras(times((*pose.plane)[0], across)),
                            between_lps_and_ras(times((*pose.plane)[1], down)),
                            between_lps_and_ras(times(pose.normal(), pose.depth.value_or(1)))},
                  .origin = between_lps_and_ras(*pose.corner),
                  .is_anatomical = true};
}

std::string irregularity(const std::vector<SlicePose>& poses, std::int64_t side) {
  if (poses.size() < 2) {
    return "";
  }
  std::vector<std::string> causes{unlike_planes(poses, static_cast<double>(side)),
                                  sideways_shift(poses), uneven_steps(poses)};
  std::erase(causes, "");
  return join(causes, ", and ");
}

std::optional<Geometry> stack_geometry(const std::vector<SlicePose>& poses) {
  std::optional<Geometry> geometry = slice_geometry(poses.front());
  if (geometry && poses.size() > 1) {
    const Vector3 whole = way_between(*poses.front().corner, *poses.back().corner);
    geometry->steps[2] =
        between_lps_and_ras(times(whole, 1 / static_cast<double>(poses.size() - 1)));
  }
  return geometry;
}

}  // namespace fovea
