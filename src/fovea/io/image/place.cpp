#include "fovea/io/image/place.h"

#include <cmath>

namespace fovea {

double dot(const Vector3& first, const Vector3& second) {
  return (first[0] * second[0]) + (first[1] * second[1]) + (first[2] * second[2]);
}

Vector3 cross(const Vector3& first, const Vector3& second) {
  return {(first[1] * second[2]) - (first[2] * second[1]),
          (first[2] * second[0]) - (first[0] * second[2]),
          (first[0] * second[1]) - (first[1] * second[0])};
}

double length(const Vector3& vector) { return std::sqrt(dot(vector, vector)); }

// Subtracting from zero leaves no negative zero to be printed.
Vector3 between_lps_and_ras(const Vector3& vector) {
  return {0 - vector[0], 0 - vector[1], vector[2]};
}

Vector3 Geometry::spacing() const { return {length(steps[0]), length(steps[1]), length(steps[2])}; }

Vector3 Geometry::point_at(const Vector3& index) const {
  Vector3 point = origin;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    point[axis] += dot(index, {steps[0][axis], steps[1][axis], steps[2][axis]});
  }
  return point;
}

Vector3 Geometry::index_at(const Vector3& point) const {
  const Vector3 way{point[0] - origin[0], point[1] - origin[1], point[2] - origin[2]};
  Vector3 index{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const Vector3 normal = cross(steps[(axis + 1) % 3], steps[(axis + 2) % 3]);
    index[axis] = dot(way, normal) / dot(steps[axis], normal);
  }
  return index;
}

bool Geometry::is_sound() const {
  constexpr double kFlattest = 1e-6;
  const Vector3 sizes = spacing();
  const double volume = std::abs(dot(steps[0], cross(steps[1], steps[2])));
  return std::isfinite(length(origin) + volume) &&
         volume > kFlattest * sizes[0] * sizes[1] * sizes[2];
}

Geometry geometry_of_spacing(const Vector3& spacing) {
  return {.steps = {{{spacing[0], 0, 0}, {0, spacing[1], 0}, {0, 0, spacing[2]}}}};
}

Place place_of_part(const Place& place, double column, double row, double factor) {
  Place part = place;
  if (part.geometry) {
    const double to_first_centre = (0.5 / factor) - 0.5;
    part.geometry->origin =
        part.geometry->point_at({column + to_first_centre, row + to_first_centre, 0});
    for (std::size_t axis = 0; axis < 3; ++axis) {
      part.geometry->steps[0][axis] /= factor;
      part.geometry->steps[1][axis] /= factor;
    }
  }
  if (part.map) {
    std::array<double, 6>& transform = part.map->transform;
    for (const std::size_t first : {0, 3}) {
      transform[first + 2] += (transform[first] * column) + (transform[first + 1] * row);
      transform[first] /= factor;
      transform[first + 1] /= factor;
    }
  }
  return part;
}

}  // namespace fovea
