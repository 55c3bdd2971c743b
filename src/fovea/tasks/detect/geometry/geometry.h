// Plane geometry in double precision. x points right and y down.
#pragma once

#include <array>
#include <span>
#include <vector>

namespace fovea::detect {

struct Point {
  double x = 0;
  double y = 0;

  bool operator==(const Point&) const = default;
};

inline Point operator+(Point a, Point b) { return {a.x + b.x, a.y + b.y}; }
inline Point operator-(Point a, Point b) { return {a.x - b.x, a.y - b.y}; }
inline Point operator*(double factor, Point p) { return {factor * p.x, factor * p.y}; }
inline double dot(Point a, Point b) { return a.x * b.x + a.y * b.y; }
inline double cross(Point a, Point b) { return a.x * b.y - a.y * b.x; }

/// Four corners in order around the shape, in either direction. It need not be convex.
using Quad = std::array<Point, 4>;
using Polygon = std::vector<Point>;

/// The width runs along (cos angle, sin angle). The angle is in radians.
struct Rectangle {
  Point center;
  double width = 0;
  double height = 0;
  double angle = 0;
};

/// An upright box. Its edges belong to it.
struct Bounds {
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;

  double width() const { return right - left; }
  double height() const { return bottom - top; }
  bool meets(const Bounds& other) const {
    return left <= other.right && other.left <= right && top <= other.bottom && other.top <= bottom;
  }
  bool holds(const Bounds& other) const {
    return left <= other.left && other.right <= right && top <= other.top && other.bottom <= bottom;
  }
};

/// From x1 y1 ... x4 y4.
Quad quad_from(std::span<const double> values);
/// At angle 0: bottom left, top left, top right, bottom right.
Quad corners_of(const Rectangle& rectangle);
Quad corners_of(const Bounds& bounds);
Bounds bounds_of(const Quad& quad);
/// Whether each side runs along a row or a column.
bool is_upright(const Quad& quad);
/// Each corner moved to the nearest point of `bounds`.
Quad clamped(const Quad& quad, const Bounds& bounds);

/// The same rectangle with its angle in (-90, 0] degrees.
Rectangle canonical(Rectangle rectangle);
/// The enclosing rectangle of least area, in canonical form. Meant for a few points.
Rectangle enclosing_rectangle(std::span<const Point> points);

/// Positive when the corners run clockwise on the screen.
double signed_area(std::span<const Point> polygon);
double area(std::span<const Point> polygon);

/// The same corners in an order whose sides do not cross; unchanged if they do not.
Quad untangled(const Quad& quad);

/// The part of `subject` inside `convex`, whose corners run clockwise. It keeps the direction of
/// `subject`, and may repeat points.
Polygon clip(std::span<const Point> subject, std::span<const Point> convex);

double intersection_area(const Quad& first, const Quad& second);
/// Area of intersection over area of union; 0 when the union is empty.
double iou(const Quad& first, const Quad& second);

}  // namespace fovea::detect
