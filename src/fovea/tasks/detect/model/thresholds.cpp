#include "fovea/tasks/detect/model/thresholds.h"

#include <utility>

namespace fovea::detect {

Json to_operating_point(const Thresholds& thresholds) { return {{"thresholds", thresholds}}; }

Thresholds stored_thresholds(const std::vector<ModelFile>& models) {
  Thresholds mean(models.front().info.classes.size());
  for (const ModelFile& model : models) {
    const Json& stored = model.info.operating_point;
    read_metadata(model.path, [&] {
      for (std::size_t label = 0; label < mean.size(); ++label) {
        mean[label] +=
            (stored.is_null() ? kUsualThreshold : stored.at("thresholds").at(label).get<double>()) /
            static_cast<double>(models.size());
      }
    });
  }
  return mean;
}

std::span<const double> thresholds_in(const Fields& predicted) {
  if (!predicted.has(kThresholdsField)) {
    return {};
  }
  const at::Tensor& values = predicted[kThresholdsField];
  return {values.const_data_ptr<double>(), static_cast<std::size_t>(values.numel())};
}

bool is_sure(const Detection& detection, std::span<const double> thresholds) {
  const bool has_own = std::cmp_less(detection.label, thresholds.size());
  // Scores are float32, also once they have been through a file.
  return static_cast<float>(detection.score) >
         static_cast<float>(has_own ? thresholds[detection.label] : kUsualThreshold);
}

Detections sure_boxes(Detections detections, std::span<const double> thresholds) {
  std::erase_if(detections, [&](const Detection& one) { return !is_sure(one, thresholds); });
  return detections;
}

}  // namespace fovea::detect
