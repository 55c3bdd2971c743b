#include "fovea/io/image/map_keys.h"

namespace fovea {

std::optional<std::uint16_t> map_key(const MapPlace& place, std::uint16_t key) {
  // After a header of four numbers, each key has four: itself, its store, a count and its value.
  for (std::size_t entry = 4; entry + 4 <= place.keys.size(); entry += 4) {
    if (place.keys[entry] == key && place.keys[entry + 1] == 0) {
      return place.keys[entry + 3];
    }
  }
  return std::nullopt;
}

std::optional<std::uint16_t> epsg_code(const MapPlace& place) {
  constexpr std::uint16_t geographic = 2048;
  constexpr std::uint16_t projected = 3072;
  constexpr std::uint16_t user_defined = 32767;
  const std::optional<std::uint16_t> code =
      map_key(place, map_key(place, projected) ? projected : geographic);
  return code == user_defined ? std::nullopt : code;
}

Geometry geometry_on_map(const MapPlace& place) {
  const auto [across, x_per_row, x, y_per_column, down, y] = place.transform;
  Geometry geometry{.steps = {{{across, y_per_column, 0}, {x_per_row, down, 0}, {0, 0, 1}}},
                    .origin = {x, y, 0}};
  geometry.origin = geometry.point_at({0.5, 0.5, 0});
  return geometry;
}

}  // namespace fovea
