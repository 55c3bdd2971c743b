// What a GeoTIFF's place says.
#pragma once

#include <cstdint>
#include <optional>

#include "fovea/io/image/place.h"

namespace fovea {

/// The value of a key that is one small number.
std::optional<std::uint16_t> map_key(const MapPlace& place, std::uint16_t key);

/// The EPSG code of the coordinate system, unless the file defines its own or none.
std::optional<std::uint16_t> epsg_code(const MapPlace& place);

/// In the map's own units.
Geometry geometry_on_map(const MapPlace& place);

}  // namespace fovea
