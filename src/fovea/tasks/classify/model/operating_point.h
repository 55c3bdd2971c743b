#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fovea/base/json/json_fields.h"
#include "fovea/tasks/classify/linear/calibration.h"

namespace fovea::classify {

/// What was fitted to a model's very weights, on cases that they had not learnt from.
struct OperatingPoint {
  /// "train", "probe" or "fine-tune": where the weights come from.
  std::string method;
  /// That of a probe's last layer.
  std::optional<double> penalty;
  std::optional<Calibration> calibration;
  /// Of a model with a table: what the image gives without it.
  std::optional<Calibration> image_alone;
  /// For each class, or empty.
  std::vector<double> thresholds;
  std::int64_t inner_cases = 0;
};

void visit(OperatingPoint& point, const auto& field) {
  field("method", point.method);
  field("penalty", point.penalty);
  field("calibration", point.calibration);
  field("image_alone", point.image_alone);
  field("thresholds", point.thresholds);
  field("inner_cases", point.inner_cases);
}

}  // namespace fovea::classify
