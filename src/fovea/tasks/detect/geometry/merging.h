// From the boxes of single inputs to the boxes of whole scenes.
#pragma once

#include <vector>

#include "fovea/tasks/detect/view_dataset.h"

namespace fovea::detect {

/// A batch's detections as float64 [n, 11]: view, class, score, and the corners in input pixels.
at::Tensor detection_rows(const std::vector<Detections>& found, const std::vector<Draw>& draws);

/// Each scene's detections in its own pixels, by falling score. Overlaps are suppressed in each
/// view and again across views. Corners are rounded as result files round them, so that scoring
/// here and scoring those files agree.
std::vector<Detections> merge_views(const at::Tensor& rows, const ViewDataset& data,
                                    double nms_iou);

}  // namespace fovea::detect
