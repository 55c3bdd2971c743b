#include "fovea/tasks/detect/tiling.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/text.h"
#include "fovea/tasks/detect/spatial_index.h"

namespace fovea::detect {
namespace {

constexpr double kShareThatKeepsFlag = 0.7;
// In pixels, or square pixels: what rounding leaves where an object only touches a tile.
constexpr double kCutNoise = 1e-6;

double squared_distance(Point a, Point b) { return dot(a - b, a - b); }

/// Without the points that repeat a neighbour or lie on the line between their neighbours.
Polygon true_corners(Polygon polygon) {
  for (std::size_t i = 0; i < polygon.size() && polygon.size() > 3;) {
    const Point previous = polygon[(i + polygon.size() - 1) % polygon.size()];
    const Point next = polygon[(i + 1) % polygon.size()];
    if (std::abs(cross(polygon[i] - previous, next - polygon[i])) < kCutNoise) {
      polygon.erase(polygon.begin() + static_cast<std::ptrdiff_t>(i));
      i = 0;
    } else {
      ++i;
    }
  }
  return polygon;
}

Quad collapse_shortest_side(const Polygon& pentagon) {
  const auto corner = [&](std::size_t i) { return pentagon[i % 5]; };
  std::size_t shortest = 0;
  for (std::size_t i = 1; i < 5; ++i) {
    if (squared_distance(corner(i), corner(i + 1)) <
        squared_distance(corner(shortest), corner(shortest + 1))) {
      shortest = i;
    }
  }
  return {0.5 * (corner(shortest) + corner(shortest + 1)), corner(shortest + 2),
          corner(shortest + 3), corner(shortest + 4)};
}

Quad four_corners_for(const Polygon& cut) {
  if (cut.size() == 4) {
    return {cut[0], cut[1], cut[2], cut[3]};
  }
  if (cut.size() == 5) {
    return collapse_shortest_side(cut);
  }
  Quad fitted = corners_of(enclosing_rectangle(cut));
  if (signed_area(cut) < 0) {
    std::ranges::reverse(fitted);
  }
  return fitted;
}

/// The first corner marks an object's front, so the cut starts as near to it as it can.
Quad starting_like(Quad cut, const Quad& original) {
  const auto distance = [&](const Quad& quad) {
    double sum = 0;
    for (std::size_t i = 0; i < 4; ++i) {
      sum += squared_distance(quad[i], original[i]);
    }
    return sum;
  };
  Quad best = cut;
  for (int shift = 1; shift < 4; ++shift) {
    std::ranges::rotate(cut, cut.begin() + 1);
    best = distance(cut) < distance(best) ? cut : best;
  }
  return best;
}

Point origin_of(const Tile& tile) {
  return {static_cast<double>(tile.left), static_cast<double>(tile.top)};
}

/// Takes the text after the last `separator` off `name`.
std::string take_last_part(std::string& name, std::string_view separator) {
  const std::size_t at = name.rfind(separator);
  if (at == std::string::npos) {
    return "";
  }
  std::string part = name.substr(at + separator.size());
  name.resize(at);
  return part;
}

}  // namespace

void require_valid(const Tiling& tiling) {
  if (tiling.size == 0) {
    return;
  }
  if (tiling.size < 32 || tiling.size > kMaxTileSize) {
    throw InputError("the tile size is {}, expected 32 to {}", tiling.size, kMaxTileSize);
  }
  if (tiling.overlap < 0 || tiling.overlap >= tiling.size) {
    throw InputError("the overlap is {}, expected less than the tile size {}; set --overlap",
                     tiling.overlap, tiling.size);
  }
  const std::set<double> distinct(tiling.scales.begin(), tiling.scales.end());
  if (distinct.empty() || distinct.size() != tiling.scales.size() ||
      *distinct.begin() < kMinTileScale || *distinct.rbegin() > kMaxTileScale) {
    throw InputError("the scales are {}, expected different numbers from {} to {}",
                     json_text(Json(tiling.scales)), kMinTileScale, kMaxTileScale);
  }
}

Json to_json(const Tiling& tiling) {
  return {{"size", tiling.size}, {"overlap", tiling.overlap}, {"scales", tiling.scales}};
}

Tiling tiling_from_json(const Json& json) {
  Tiling tiling{json.at("size").get<int>(), json.at("overlap").get<int>(),
                json.at("scales").get<std::vector<double>>()};
  require_valid(tiling);
  return tiling;
}

Extent scaled_extent(Extent scene, double scale) {
  const auto scaled = [&](std::int64_t side) {
    return std::max<std::int64_t>(1, std::llrint(static_cast<double>(side) * scale));
  };
  return {scaled(scene.width), scaled(scene.height)};
}

std::vector<std::int64_t> tile_origins(std::int64_t side, int size, int overlap) {
  std::vector<std::int64_t> origins;
  for (std::int64_t origin = 0; origin + size < side; origin += size - overlap) {
    origins.push_back(origin);
  }
  origins.push_back(std::max<std::int64_t>(side - size, 0));
  return origins;
}

std::vector<Tile> tiles_of(Extent scene, const Tiling& tiling) {
  std::vector<Tile> tiles;
  for (const double scale : tiling.scales) {
    const Extent scaled = scaled_extent(scene, scale);
    const auto tops = tile_origins(scaled.height, tiling.size, tiling.overlap);
    const auto lefts = tile_origins(scaled.width, tiling.size, tiling.overlap);
    if (tiles.size() + tops.size() * lefts.size() > kMaxTilesOfScene) {
      throw InputError(
          "a scene of {} x {} would give more than {} tiles; lower --overlap or --scales",
          scene.width, scene.height, kMaxTilesOfScene);
    }
    for (const std::int64_t top : tops) {
      for (const std::int64_t left : lefts) {
        tiles.push_back({scale, left, top, tiling.size});
      }
    }
  }
  return tiles;
}

std::vector<Tile> views_of(const std::string& id, Extent scene, const Tiling& tiling) {
  const bool fits = std::max(scene.width, scene.height) <= tiling.size;
  const bool has_full_scale = std::ranges::count(tiling.scales, 1.0) > 0;
  if (tiling.size == 0 || (fits && (has_full_scale || parse_tile_name(id)))) {
    return {Tile{.size = tiling.size}};
  }
  return tiles_of(scene, tiling);
}

Quad to_scene(const Quad& corners, const Tile& tile) {
  Quad result = corners;
  for (Point& corner : result) {
    corner = corner + origin_of(tile);
    corner = {corner.x / tile.scale, corner.y / tile.scale};
  }
  return result;
}

bool reaches_inner_edge(const Quad& corners, const Tile& tile, Extent scene, double margin) {
  if (tile.size == 0) {
    return false;
  }
  const Extent scaled = scaled_extent(scene, tile.scale);
  const Bounds box = bounds_of(corners);
  return (tile.left > 0 && box.left < margin) || (tile.top > 0 && box.top < margin) ||
         (tile.left + tile.size < scaled.width && box.right > tile.size - margin) ||
         (tile.top + tile.size < scaled.height && box.bottom > tile.size - margin);
}

std::optional<Object> cut_object(const Object& object, const Tile& tile) {
  Object moved = object;
  for (Point& corner : moved.corners) {
    corner = tile.scale * corner - origin_of(tile);
  }
  const auto side = static_cast<double>(tile.size);
  const Bounds frame{0, 0, side, side};
  const Bounds box = bounds_of(moved.corners);
  if (tile.size == 0 || frame.holds(box)) {
    return moved;
  }
  if (!frame.meets(box)) {
    return std::nullopt;
  }
  const Polygon cut = true_corners(clip(moved.corners, corners_of(frame)));
  if (area(cut) < kCutNoise) {
    return std::nullopt;
  }
  if (area(cut) <= kShareThatKeepsFlag * area(moved.corners)) {
    moved.flag = kFragmentFlag;
  }
  moved.corners = starting_like(four_corners_for(cut), moved.corners);
  return moved;
}

std::vector<Objects> cut_objects(const Objects& objects, const std::vector<Tile>& tiles) {
  const SpatialIndex index = index_of(objects);
  std::vector<Objects> all;
  all.reserve(tiles.size());
  for (const Tile& tile : tiles) {
    Objects& inside = all.emplace_back(tile.size == 0 ? objects : Objects());
    if (tile.size == 0) {
      continue;
    }
    const auto side = static_cast<double>(tile.size);
    const Quad frame = to_scene(corners_of(Bounds{0, 0, side, side}), tile);
    for (const std::size_t i : index.meeting(bounds_of(frame))) {
      if (const std::optional<Object> cut = cut_object(objects[i], tile)) {
        inside.push_back(*cut);
      }
    }
  }
  return all;
}

std::string tile_name(const std::string& scene, const Tile& tile) {
  return fmt::format("{}__{}__{}___{}", scene, tile.scale, tile.left, tile.top);
}

std::optional<TileName> parse_tile_name(const std::string& name) {
  std::string rest = name;
  const std::optional<std::int64_t> top = parse_integer(take_last_part(rest, "___"));
  const std::optional<std::int64_t> left = parse_integer(take_last_part(rest, "__"));
  const std::optional<double> number = parse_real(take_last_part(rest, "__"));
  if (!top || !left || !number || !std::isfinite(*number) || *number <= 0 || rest.empty()) {
    return std::nullopt;
  }
  return TileName{rest, *number, *left, *top};
}

double scale_of(const TileName& name, const std::string& meaning) {
  if (meaning == "size") {
    return 1;
  }
  if (meaning != "scale" && (name.number < kMinTileScale || name.number > kMaxTileScale)) {
    throw InputError(
        "the tile '{}' has {} where its scale belongs, expected {} to {}; if that is the tile "
        "size, pass --tile-names size",
        tile_name(name.scene, {name.number, name.left, name.top}), name.number, kMinTileScale,
        kMaxTileScale);
  }
  return name.number;
}

}  // namespace fovea::detect
