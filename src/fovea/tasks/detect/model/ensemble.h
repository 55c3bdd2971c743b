#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "fovea/tasks/detect/geometry/suppression.h"
#include "fovea/tasks/detect/model/model_spec.h"
#include "fovea/weights/model_file.h"

namespace fovea::detect {

/// Boxes down to this score are scored, and so are written to result files.
inline constexpr double kScoringThreshold = 0.1;

struct DecodeSettings {
  double threshold = kScoringThreshold;
  /// In one input of the network. Unset: all.
  std::optional<std::int64_t> max_boxes;
  double nms_iou = kSuppressionIou;
};

/// float64 [n, 10]: class, score and corners.
at::Tensor box_rows(const Detections& detections);
Detections detections_in(const at::Tensor& rows);

/// One network, or several whose raw outputs are averaged.
using Ensemble = std::vector<std::shared_ptr<Network>>;

/// The networks of these files, ready to predict on `device`.
Ensemble load_ensemble(const std::vector<ModelFile>& models, at::Device device);

/// One pass of an ensemble over a batch of images.
class Pass {
 public:
  Pass(Ensemble ensemble, const at::Tensor& images);

  /// Logits [N, classes, H, W].
  const at::Tensor& heat() const { return heat_; }
  /// As Network::boxes_at().
  Fields boxes_at(const at::Tensor& cells) const;
  /// `boxes`: box_rows() of all images, in input pixels, with overlaps suppressed in each. `counts`
  /// and `over_limit`, int64 [N]: each image's rows, and the peaks that `max_boxes` left out.
  Fields decode(const DecodeSettings& settings) const;

 private:
  Ensemble ensemble_;
  std::vector<at::Tensor> features_;
  at::Tensor heat_;
};

}  // namespace fovea::detect
