// What is left of an object in a tile.
#include <algorithm>
#include <cmath>

#include "fovea/tasks/detect/geometry/spatial_index.h"
#include "fovea/tasks/detect/geometry/tiling.h"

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

}  // namespace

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
  if (area(cut) <= kShareThatKeepsFlag * area(moved.corners) && !object.is_crowd()) {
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

}  // namespace fovea::detect
