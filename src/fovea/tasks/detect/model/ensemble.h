#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "fovea/tasks/detect/geometry/suppression.h"
#include "fovea/tasks/detect/model/model.h"
#include "fovea/weights/model_file.h"

namespace fovea::detect {

inline constexpr double kScoringThreshold = 0.1;
inline constexpr double kPredictionThreshold = 0.18;

struct DecodeSettings {
  double threshold = kScoringThreshold;
  /// In one input of the network.
  std::int64_t max_boxes = 500;
  double nms_iou = kSuppressionIou;
};

/// One network, or several whose raw outputs are averaged.
using Ensemble = std::vector<std::shared_ptr<Network>>;

/// The networks of these files, ready to predict on `device`. They must agree on their classes.
Ensemble load_ensemble(const std::vector<ModelFile>& models, at::Device device);

/// One pass of an ensemble over a batch of images.
class Pass {
 public:
  Pass(Ensemble ensemble, const at::Tensor& images);

  /// Logits [N, classes, H, W].
  const at::Tensor& heat() const { return heat_; }
  /// As Network::boxes_at().
  Fields boxes_at(const at::Tensor& cells) const;
  /// Each image's boxes in input pixels, by falling score and not yet suppressed.
  std::vector<Detections> decode(const DecodeSettings& settings) const;

 private:
  Ensemble ensemble_;
  std::vector<at::Tensor> features_;
  at::Tensor heat_;
};

}  // namespace fovea::detect
