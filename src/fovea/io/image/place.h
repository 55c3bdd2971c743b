// Where an image's pixels lie: in a body or a specimen, or on a map.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace fovea {

using Vector3 = std::array<double, 3>;

double dot(const Vector3& first, const Vector3& second);
Vector3 cross(const Vector3& first, const Vector3& second);
double length(const Vector3& vector);
/// Between DICOM's and ITK's left, posterior, superior and ours. It is its own inverse.
Vector3 between_lps_and_ras(const Vector3& vector);

/// A regular grid in millimetres. An index is (column, row, frame), and whole at a voxel's centre.
struct Geometry {
  /// The way to the next column, row and frame.
  std::array<Vector3, 3> steps{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  /// The centre of the first voxel.
  Vector3 origin{};
  /// Whether millimetres run to the right, anterior and superior. If not, the file gave only sizes.
  bool is_anatomical = false;

  Vector3 spacing() const;
  Vector3 point_at(const Vector3& index) const;
  Vector3 index_at(const Vector3& point) const;
  /// Finite, and with three independent steps, as index_at() needs.
  bool is_sound() const;
  bool operator==(const Geometry&) const = default;
};

Geometry geometry_of_spacing(const Vector3& spacing);

/// A GeoTIFF's place.
struct MapPlace {
  /// From the image's top left corner: x = t[0] column + t[1] row + t[2], and y likewise from t[3].
  std::array<double, 6> transform{1, 0, 0, 0, 1, 0};
  /// The coordinate system, as GeoTIFF's key directory and its two stores. Empty without one.
  std::vector<std::uint16_t> keys;
  std::vector<double> key_numbers;
  std::string key_text;

  bool operator==(const MapPlace&) const = default;
};

struct Place {
  std::optional<Geometry> geometry;
  std::optional<MapPlace> map;

  bool operator==(const Place&) const = default;
};

/// Of the image whose top left corner is that of pixel (`column`, `row`), and whose rows and
/// columns are `factor` times as fine.
Place place_of_part(const Place& place, double column, double row, double factor = 1);

/// An image without its values.
struct VoxelGrid {
  std::int64_t frames = 1;
  std::int64_t height = 0;
  std::int64_t width = 0;
  Place place;
};

}  // namespace fovea
