// From the boxes of single inputs to the boxes of whole scenes.
#pragma once

#include "fovea/tasks/detect/view_dataset.h"
#include "fovea/workflow/model.h"

namespace fovea::detect {

/// In input pixels: a box that the edge of a tile cuts is predicted to end about this near to it.
inline constexpr double kEdgeMargin = 2 * kStride;

/// Takes the boxes of a data set's views in order, and hands on each scene's after its last view:
/// `boxes`, box_rows() in the scene's pixels by falling score, and the scalar `over_limit`.
/// Corners are rounded as result files round them, so that scoring here and there agree.
class ViewMerger {
 public:
  ViewMerger(const ViewDataset& data, double nms_iou, PredictionSink sink)
      : data_(data), nms_iou_(nms_iou), sink_(std::move(sink)) {}

  /// What Pass::decode() gave for the next views.
  void add(const Fields& decoded);

 private:
  void add_view(const View& view, const Detections& detections);
  void finish_scene(std::int64_t index);

  const ViewDataset& data_;
  double nms_iou_;
  PredictionSink sink_;
  std::size_t next_view_ = 0;
  /// Of the scene at hand.
  Detections found_;
  std::vector<bool> at_inner_edge_;
  std::int64_t over_limit_ = 0;
};

}  // namespace fovea::detect
