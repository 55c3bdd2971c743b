#pragma once

#include <vector>

#include "fovea/tasks/detect/geometry/objects.h"

namespace fovea::detect {

inline constexpr double kSuppressionIou = 0.1;
inline constexpr double kFragmentCoveredShare = 0.5;
inline constexpr double kFragmentScoreShare = 0.5;

/// Rotated non-maximum suppression. Within each class it visits boxes by falling score, ties in
/// the order given, and discards those whose IoU with a kept box exceeds `max_iou`.
/// The result is sorted by falling score.
Detections suppress_overlaps(Detections detections, double max_iou = kSuppressionIou);

/// Removes each box marked `cut` (by the edge of its tile) that lies mostly inside a larger, uncut
/// box of its class with a comparable score. Suppression alone keeps a small piece beside its
/// object, and keeps a large one in place of the object if it scores higher.
Detections without_fragments(const Detections& detections, const std::vector<bool>& cut);

}  // namespace fovea::detect
