#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fovea/tasks/detect/objects.h"

namespace fovea::detect {

struct ScoringSettings {
  /// "voc07" or "area".
  std::string ap = "voc07";
  double match_iou = 0.5;
  /// Treats difficult objects as ordinary ones, as the DOTA-v1.5 scorer does.
  bool count_difficult = false;
};

struct ClassScore {
  /// Both in percent, and NaN for a class without objects.
  double ap = 0;
  double recall = 0;
  /// Not counting difficult ones.
  std::int64_t objects = 0;
  std::int64_t detections = 0;
};

/// One entry per class. `found` and `truth` have one entry per image.
std::vector<ClassScore> score_classes(const std::vector<Detections>& found,
                                      const std::vector<Objects>& truth, std::size_t classes,
                                      const ScoringSettings& settings);

/// The mean over the classes that have objects; NaN if none has.
double mean_ap(const std::vector<ClassScore>& scores);

}  // namespace fovea::detect
