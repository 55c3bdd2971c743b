// The scores above which a class's boxes are drawn and counted. AP takes lower ones too.
#pragma once

#include <span>
#include <vector>

#include "fovea/data/dataset.h"
#include "fovea/tasks/detect/geometry/objects.h"
#include "fovea/weights/model_file.h"

namespace fovea::detect {

/// For a model or a result that has none, such as an imported one.
inline constexpr double kUsualThreshold = 0.18;
/// In a prediction: float64 [classes].
inline constexpr const char* kThresholdsField = "thresholds";

/// By class.
using Thresholds = std::vector<double>;

Json to_operating_point(const Thresholds& thresholds);
/// The mean over the models.
Thresholds stored_thresholds(const std::vector<ModelFile>& models);
/// A view into `predicted`; empty if it has none.
std::span<const double> thresholds_in(const Fields& predicted);

bool is_sure(const Detection& detection, std::span<const double> thresholds);
Detections sure_boxes(Detections detections, std::span<const double> thresholds);

}  // namespace fovea::detect
