#pragma once

#include <vector>

#include "fovea/io/boxes/box_labels.h"
#include "fovea/tasks/detect/geometry/geometry.h"

namespace fovea::detect {

/// The flag of what tiling leaves of an object that is mostly outside the tile.
inline constexpr int kFragmentFlag = 2;

/// Coordinates that all stay below this are shares of the width and height, even where a box sticks
/// out, and not pixels.
inline constexpr double kMostRelativeReach = 2;

/// A labelled object. Corners are in pixels, and `label` counts classes from 0.
struct Object {
  Quad corners;
  int label = 0;
  /// 1 for a hard object, kFragmentFlag or kCrowdFlag.
  int flag = 0;

  bool difficult() const { return flag != 0; }
  bool is_crowd() const { return flag == kCrowdFlag; }
};

struct Detection {
  Quad corners;
  int label = 0;
  double score = 0;
};

using Objects = std::vector<Object>;
using Detections = std::vector<Detection>;

}  // namespace fovea::detect
