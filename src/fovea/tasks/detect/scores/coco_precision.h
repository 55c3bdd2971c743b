// AP over IoUs from 0.5 to 0.95, by the procedure of pycocotools, but for any number of boxes.
#pragma once

#include <array>

#include "fovea/tasks/detect/scores/average_precision.h"

namespace fovea::detect {

class CocoPrecision {
 public:
  explicit CocoPrecision(std::size_t classes = 0);

  /// Each detection, by falling score, takes the free object that it overlaps most.
  void add(std::uint32_t image, Detections found, const Objects& truth,
           const ScoringSettings& settings);
  /// After the last add().
  void finish();

  /// In percent. Image i is taken `counts[i]` times.
  double of_class(std::size_t label, std::span<const double> counts) const;
  double mean(std::span<const double> counts) const;

 private:
  /// By IoU, and then by class.
  std::array<std::vector<ClassVerdicts>, 10> judged_;
};

}  // namespace fovea::detect
