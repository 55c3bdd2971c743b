// Boxes for the detection tests.
#pragma once

#include <gtest/gtest.h>

#include <numbers>

#include "fovea/base/random.h"
#include "fovea/tasks/detect/geometry/geometry.h"

namespace fovea::detect {

inline constexpr double kDegree = std::numbers::pi / 180;

inline Quad upright(double left, double top, double width, double height) {
  return corners_of(Bounds{left, top, left + width, top + height});
}

inline Rectangle random_rectangle(Random& random, double field, double longest) {
  return {{random.uniform(0, field), random.uniform(0, field)},
          random.uniform(1, longest),
          random.uniform(1, longest),
          random.uniform(-7, 7)};
}

inline void expect_corners(const Quad& actual, const Quad& expected, double tolerance = 1e-9) {
  for (std::size_t i = 0; i < 4; ++i) {
    EXPECT_NEAR(actual[i].x, expected[i].x, tolerance) << "corner " << i;
    EXPECT_NEAR(actual[i].y, expected[i].y, tolerance) << "corner " << i;
  }
}

}  // namespace fovea::detect
