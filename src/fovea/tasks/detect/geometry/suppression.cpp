#include "fovea/tasks/detect/geometry/suppression.h"

#include <algorithm>
#include <functional>

#include "fovea/tasks/detect/geometry/spatial_index.h"

namespace fovea::detect {
namespace {

bool is_piece_of(const Detection& piece, const Detection& whole) {
  const double size = area(piece.corners);
  return piece.label == whole.label && whole.score >= kFragmentScoreShare * piece.score &&
         area(whole.corners) > size &&
         intersection_area(piece.corners, whole.corners) > kFragmentCoveredShare * size;
}

}  // namespace

Detections suppress_overlaps(Detections detections, double max_iou) {
  std::ranges::stable_sort(detections, std::greater<>(), &Detection::score);
  const SpatialIndex index = index_of(detections);
  std::vector<bool> discarded(detections.size());
  Detections kept;
  for (std::size_t i = 0; i < detections.size(); ++i) {
    if (discarded[i]) {
      continue;
    }
    const Detection& best = kept.emplace_back(detections[i]);
    for (const std::size_t j : index.meeting(bounds_of(best.corners))) {
      if (j > i && !discarded[j] && detections[j].label == best.label) {
        discarded[j] = iou(best.corners, detections[j].corners) > max_iou;
      }
    }
  }
  return kept;
}

Detections without_fragments(const Detections& detections, const std::vector<bool>& cut) {
  const SpatialIndex index = index_of(detections);
  Detections kept;
  for (std::size_t i = 0; i < detections.size(); ++i) {
    const auto holds_it = [&](std::size_t j) {
      return !cut[j] && is_piece_of(detections[i], detections[j]);
    };
    if (!cut[i] ||
        std::ranges::none_of(index.meeting(bounds_of(detections[i].corners)), holds_it)) {
      kept.push_back(detections[i]);
    }
  }
  return kept;
}

}  // namespace fovea::detect
