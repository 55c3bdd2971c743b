#include "fovea/tasks/detect/model/merging.h"

#include <ATen/ATen.h>

#include <cmath>
#include <utility>

#include "fovea/tasks/detect/model/ensemble.h"

namespace fovea::detect {

void ViewMerger::add(const Fields& decoded) {
  const auto counts = decoded["counts"].accessor<const std::int64_t, 1>();
  const auto over_limit = decoded["over_limit"].accessor<const std::int64_t, 1>();
  const std::vector<View>& views = data_.views();
  std::int64_t first_row = 0;
  for (std::int64_t i = 0; i < counts.size(0); ++i) {
    const View& view = views[next_view_++];
    add_view(view, detections_in(decoded["boxes"].narrow(0, first_row, counts[i])));
    first_row += counts[i];
    over_limit_ += over_limit[i];
    if (next_view_ == views.size() || views[next_view_].scene != view.scene) {
      finish_scene(view.scene);
    }
  }
}

void ViewMerger::add_view(const View& view, const Detections& detections) {
  const Extent scene = extent_of(data_.study()[view.scene]);
  const Warp to_view = data_.input_map(view).inverse();
  for (const auto& [corners, label, score] : detections) {
    const Quad in_view = moved(corners, to_view);
    at_inner_edge_.push_back(
        reaches_inner_edge(in_view, view.tile, scene, kEdgeMargin * to_view.matrix[0][0]));
    found_.push_back({to_scene(in_view, view.tile), label, score});
  }
}

void ViewMerger::finish_scene(std::int64_t index) {
  Detections merged = suppress_overlaps(without_fragments(found_, at_inner_edge_), nms_iou_);
  for (Detection& detection : merged) {
    for (Point& corner : detection.corners) {
      // Adding zero turns -0 into 0.
      corner = {std::round(corner.x * 10) / 10 + 0.0, std::round(corner.y * 10) / 10 + 0.0};
    }
  }
  found_.clear();
  at_inner_edge_.clear();
  sink_(index, {{"boxes", box_rows(merged)},
                {"over_limit", at::scalar_tensor(std::exchange(over_limit_, 0), at::kLong)}});
}

}  // namespace fovea::detect
