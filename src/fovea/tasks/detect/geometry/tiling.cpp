#include "fovea/tasks/detect/geometry/tiling.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "fovea/base/error.h"
#include "fovea/base/text/text.h"
#include "fovea/infer/windows.h"

namespace fovea::detect {
namespace {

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
  if (tiling.size < kMinTileSize || tiling.size > kMaxTileSize) {
    throw InputError("the tile size is {}, expected {} to {}", tiling.size, kMinTileSize,
                     kMaxTileSize);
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

int usual_overlap(int tile_size) {
  return tile_size == 0 ? Tiling().overlap : std::min(Tiling().overlap, tile_size / 3);
}

Point origin_of(const Tile& tile) {
  return {static_cast<double>(tile.left), static_cast<double>(tile.top)};
}

Extent scaled_extent(Extent scene, double scale) {
  const auto scaled = [&](std::int64_t side) {
    return std::max<std::int64_t>(1, std::llrint(static_cast<double>(side) * scale));
  };
  return {scaled(scene.width), scaled(scene.height)};
}

std::vector<Tile> tiles_of(Extent scene, const Tiling& tiling) {
  std::vector<Tile> tiles;
  for (const double scale : tiling.scales) {
    const Extent scaled = scaled_extent(scene, scale);
    const auto tops = infer::window_origins(scaled.height, tiling.size, tiling.overlap);
    const auto lefts = infer::window_origins(scaled.width, tiling.size, tiling.overlap);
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
  const bool fits = scene.longer_side() <= tiling.size;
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
