#include "fovea/tasks/detect/geometry/merging.h"

#include <ATen/ATen.h>

#include <cmath>

#include "fovea/tasks/detect/geometry/suppression.h"

namespace fovea::detect {
namespace {

constexpr std::int64_t kDetectionColumns = 11;
// In input pixels: a box that the edge of a tile cuts is predicted to end about this near to it.
constexpr double kEdgeMargin = 2 * kStride;

std::vector<Detections> detections_by_view(const at::Tensor& rows, std::size_t views) {
  const at::Tensor table = rows.contiguous();
  std::vector<Detections> found(views);
  for (std::int64_t i = 0; i < table.size(0); ++i) {
    const std::span row(table.const_data_ptr<double>() + i * kDetectionColumns, kDetectionColumns);
    found[static_cast<std::size_t>(row[0])].push_back(
        {quad_from(row.subspan(3)), static_cast<int>(row[1]), row[2]});
  }
  return found;
}

void round_corners(Detections& detections) {
  for (Detection& detection : detections) {
    for (Point& corner : detection.corners) {
      // Adding zero turns -0 into 0.
      corner = {std::round(corner.x * 10) / 10 + 0.0, std::round(corner.y * 10) / 10 + 0.0};
    }
  }
}

}  // namespace

at::Tensor detection_rows(const std::vector<Detections>& found, const std::vector<Draw>& draws) {
  std::vector<double> values;
  for (std::size_t i = 0; i < found.size(); ++i) {
    for (const Detection& detection : found[i]) {
      values.insert(values.end(), {static_cast<double>(draws[i].index),
                                   static_cast<double>(detection.label), detection.score});
      for (const Point& corner : detection.corners) {
        values.insert(values.end(), {corner.x, corner.y});
      }
    }
  }
  return at::tensor(values, at::kDouble)
      .view({std::ssize(values) / kDetectionColumns, kDetectionColumns});
}

std::vector<Detections> merge_views(const at::Tensor& rows, const ViewDataset& data,
                                    double nms_iou) {
  const std::vector<Detections> by_view = detections_by_view(rows, data.views().size());
  std::vector<Detections> found(data.scenes().size());
  std::vector<std::vector<bool>> cut(found.size());
  for (std::size_t i = 0; i < by_view.size(); ++i) {
    const View& view = data.views()[i];
    const Extent scene = data.scenes()[view.scene].extent;
    const Affine to_view = data.input_map(view).inverse();
    // An affine map changes no IoU, so suppressing before it is the same as after.
    for (Detection detection : suppress_overlaps(by_view[i], nms_iou)) {
      const Quad corners = moved(detection.corners, to_view);
      cut[view.scene].push_back(
          reaches_inner_edge(corners, view.tile, scene, kEdgeMargin * to_view.xx));
      detection.corners = to_scene(corners, view.tile);
      found[view.scene].push_back(detection);
    }
  }
  for (std::size_t scene = 0; scene < found.size(); ++scene) {
    found[scene] = suppress_overlaps(without_fragments(found[scene], cut[scene]), nms_iou);
    round_corners(found[scene]);
  }
  return found;
}

}  // namespace fovea::detect
