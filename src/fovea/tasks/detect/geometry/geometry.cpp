#include "fovea/tasks/detect/geometry/geometry.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

namespace fovea::detect {
namespace {

constexpr double kQuarterTurn = std::numbers::pi / 2;
// Rounding noise must not carry an upright box to the other end of the canonical range.
constexpr double kAngleNoise = 1e-9;

/// The tightest rectangle around `points` whose width runs along `direction`.
Rectangle rectangle_along(std::span<const Point> points, Point direction) {
  const Point u = (1 / std::hypot(direction.x, direction.y)) * direction;
  const Point v{-u.y, u.x};
  Bounds span;
  for (const Point& point : points) {
    const Point offset = point - points.front();
    span = {std::min(span.left, dot(offset, u)), std::min(span.top, dot(offset, v)),
            std::max(span.right, dot(offset, u)), std::max(span.bottom, dot(offset, v))};
  }
  const Point middle = (span.left + span.right) / 2 * u + (span.top + span.bottom) / 2 * v;
  return {points.front() + middle, span.width(), span.height(), std::atan2(u.y, u.x)};
}

bool segments_cross(Point a, Point b, Point c, Point d) {
  return cross(b - a, c - a) * cross(b - a, d - a) < 0 &&
         cross(d - c, a - c) * cross(d - c, b - c) < 0;
}

/// Untangled, clockwise and measured from `origin`, which keeps digits far out in a scene.
Quad normalized(const Quad& quad, Point origin) {
  Quad result = untangled(quad);
  for (Point& corner : result) {
    corner = corner - origin;
  }
  if (signed_area(result) < 0) {
    std::ranges::reverse(result);
  }
  return result;
}

}  // namespace

Quad quad_from(std::span<const double> values) {
  return {Point{values[0], values[1]}, Point{values[2], values[3]}, Point{values[4], values[5]},
          Point{values[6], values[7]}};
}

Quad corners_of(const Rectangle& rectangle) {
  const double cosine = std::cos(rectangle.angle);
  const double sine = std::sin(rectangle.angle);
  const Point u = rectangle.width / 2 * Point{cosine, sine};
  const Point v = rectangle.height / 2 * Point{-sine, cosine};
  const Point c = rectangle.center;
  return {c - u + v, c - u - v, c + u - v, c + u + v};
}

Quad corners_of(const Bounds& bounds) {
  return {Point{bounds.left, bounds.bottom}, Point{bounds.left, bounds.top},
          Point{bounds.right, bounds.top}, Point{bounds.right, bounds.bottom}};
}

Bounds bounds_of(const Quad& quad) {
  const auto [left, right] = std::minmax({quad[0].x, quad[1].x, quad[2].x, quad[3].x});
  const auto [top, bottom] = std::minmax({quad[0].y, quad[1].y, quad[2].y, quad[3].y});
  return {left, top, right, bottom};
}

Quad clamped(const Quad& quad, const Bounds& bounds) {
  Quad result = quad;
  for (Point& corner : result) {
    corner = {std::clamp(corner.x, bounds.left, bounds.right),
              std::clamp(corner.y, bounds.top, bounds.bottom)};
  }
  return result;
}

Rectangle canonical(Rectangle rectangle) {
  const double steps = std::ceil((rectangle.angle - kAngleNoise) / kQuarterTurn);
  rectangle.angle = std::min(rectangle.angle - steps * kQuarterTurn, 0.0);
  if (std::fmod(steps, 2) != 0) {
    std::swap(rectangle.width, rectangle.height);
  }
  return rectangle;
}

Rectangle enclosing_rectangle(std::span<const Point> points) {
  // The best rectangle has a side along the convex hull, and each such side joins two points.
  Rectangle best{.center = points.front()};
  double least_area = std::numeric_limits<double>::infinity();
  for (std::size_t i = 0; i < points.size(); ++i) {
    for (std::size_t j = i + 1; j < points.size(); ++j) {
      if (points[i] == points[j]) {
        continue;
      }
      const Rectangle candidate = rectangle_along(points, points[j] - points[i]);
      if (candidate.width * candidate.height < least_area) {
        least_area = candidate.width * candidate.height;
        best = candidate;
      }
    }
  }
  return canonical(best);
}

double signed_area(std::span<const Point> polygon) {
  double twice = 0;
  for (std::size_t i = 2; i < polygon.size(); ++i) {
    twice += cross(polygon[i - 1] - polygon[0], polygon[i] - polygon[0]);
  }
  return twice / 2;
}

double area(std::span<const Point> polygon) { return std::abs(signed_area(polygon)); }

Quad untangled(const Quad& quad) {
  const auto& [a, b, c, d] = quad;
  if (segments_cross(a, b, c, d)) {
    return {a, c, b, d};
  }
  return segments_cross(b, c, d, a) ? Quad{a, b, d, c} : quad;
}

Polygon clip(std::span<const Point> subject, std::span<const Point> convex) {
  Polygon kept(subject.begin(), subject.end());
  Polygon before;
  for (std::size_t side = 0; side < convex.size(); ++side) {
    const Point start = convex[side];
    const Point along = convex[(side + 1) % convex.size()] - start;
    before.swap(kept);
    kept.clear();
    kept.reserve(2 * before.size());
    for (std::size_t i = 0; i < before.size(); ++i) {
      const Point from = before[i];
      const Point to = before[(i + 1) % before.size()];
      const double from_depth = cross(along, from - start);
      const double to_depth = cross(along, to - start);
      if (from_depth >= 0) {
        kept.push_back(from);
      }
      if ((from_depth > 0 && to_depth < 0) || (from_depth < 0 && to_depth > 0)) {
        kept.push_back(from + from_depth / (from_depth - to_depth) * (to - from));
      }
    }
  }
  return kept;
}

bool is_upright(const Quad& quad) {
  const auto& [a, b, c, d] = quad;
  return (a.x == b.x && b.y == c.y && c.x == d.x && d.y == a.y) ||
         (a.y == b.y && b.x == c.x && c.y == d.y && d.x == a.x);
}

double intersection_area(const Quad& first, const Quad& second) {
  const Bounds one = bounds_of(first);
  const Bounds other = bounds_of(second);
  if (!one.meets(other)) {
    return 0;
  }
  if (is_upright(first) && is_upright(second)) {
    return (std::min(one.right, other.right) - std::max(one.left, other.left)) *
           (std::min(one.bottom, other.bottom) - std::max(one.top, other.top));
  }
  const Quad subject = normalized(first, first[0]);
  const Quad window = normalized(second, first[0]);
  const double most = std::min(area(subject), area(window));
  // Clipping needs a convex window. The diagonal from an inward corner gives two triangles.
  for (std::size_t i = 0; i < 4; ++i) {
    const Point corner = window[i];
    const Point next = window[(i + 1) % 4];
    const Point opposite = window[(i + 2) % 4];
    const Point previous = window[(i + 3) % 4];
    if (cross(corner - previous, next - corner) < 0) {
      return std::min(most, area(clip(subject, std::array{corner, next, opposite})) +
                                area(clip(subject, std::array{corner, opposite, previous})));
    }
  }
  return std::min(most, area(clip(subject, window)));
}

double iou(const Quad& first, const Quad& second) {
  const double shared = intersection_area(first, second);
  const double either = area(untangled(first)) + area(untangled(second)) - shared;
  return either > 0 ? std::min(shared / either, 1.0) : 0;
}

}  // namespace fovea::detect
