// Where tiles lie, what they are called, and what they keep of an object. No pixels here.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fovea/base/json/json_fields.h"
#include "fovea/tasks/detect/geometry/objects.h"

namespace fovea::detect {

inline constexpr double kMinTileScale = 0.01;
inline constexpr double kMaxTileScale = 16;
inline constexpr int kMinTileSize = 32;
inline constexpr int kMaxTileSize = 16384;
inline constexpr std::size_t kMaxTilesOfScene = 1'000'000;

struct Tiling {
  /// 0 takes images whole.
  int size = 0;
  int overlap = 100;
  std::vector<double> scales = {1};

  bool operator==(const Tiling&) const = default;
};

/// Throws InputError for an overlap that leaves no step, or a scale that is repeated or absurd.
void require_valid(const Tiling& tiling);
/// Keeps the overlap to a third of a small tile.
int usual_overlap(int tile_size);

void visit(Tiling& tiling, const auto& field) {
  field("size", tiling.size);
  field("overlap", tiling.overlap);
  field("scales", tiling.scales);
}

struct Extent {
  std::int64_t width = 0;
  std::int64_t height = 0;

  std::int64_t longer_side() const { return std::max(width, height); }
  bool operator==(const Extent&) const = default;
};

Extent scaled_extent(Extent scene, double scale);

/// A square of a rescaled scene. The origin is in rescaled pixels.
struct Tile {
  double scale = 1;
  std::int64_t left = 0;
  std::int64_t top = 0;
  /// 0 stands for the whole scene, as it is.
  int size = 0;
};

/// The last tile of a row or column moves back to end at the edge.
std::vector<Tile> tiles_of(Extent scene, const Tiling& tiling);
/// What a network looks at, one after another, to cover the image `id`. An image that fits in one
/// tile is not rescaled if it is a tile itself, or if 1 is among the scales.
std::vector<Tile> views_of(const std::string& id, Extent scene, const Tiling& tiling);

/// Its top left corner, in rescaled pixels.
Point origin_of(const Tile& tile);
/// From a tile's pixels to its scene's.
Quad to_scene(const Quad& corners, const Tile& tile);
/// Whether a box in a tile's pixels comes within `margin` of an edge where the scene goes on.
bool reaches_inner_edge(const Quad& corners, const Tile& tile, Extent scene, double margin);

/// An object of the scene in the tile's pixels, cut to the tile; empty if none of it is there.
std::optional<Object> cut_object(const Object& object, const Tile& tile);
/// The same for every object, with one entry per tile.
std::vector<Objects> cut_objects(const Objects& objects, const std::vector<Tile>& tiles);

/// `<scene>__<scale>__<left>___<top>`.
std::string tile_name(const std::string& scene, const Tile& tile);

struct TileName {
  std::string scene;
  /// The scale, though some tools put the tile size here.
  double number = 1;
  std::int64_t left = 0;
  std::int64_t top = 0;
};

/// Read from the right, as a scene's own name may hold underscores. Empty for any other name.
std::optional<TileName> parse_tile_name(const std::string& name);
/// The scale of a named tile. `meaning` is "scale", "size" (the scale is then 1) or "auto", which
/// refuses a number that is no plausible scale.
double scale_of(const TileName& name, const std::string& meaning);

}  // namespace fovea::detect
