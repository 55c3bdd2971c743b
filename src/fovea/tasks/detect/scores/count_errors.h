#pragma once

#include <map>

#include "fovea/tasks/detect/scores/average_precision.h"

namespace fovea::detect {

/// How far each image's count of each class is off. Difficult objects and crowds count on neither
/// side.
class CountErrors {
 public:
  /// The images must come in the order of `counts` below.
  void add(const Detections& sure, const Objects& truth, const ScoringSettings& settings);

  /// The mean over images of the absolute errors' sum over classes.
  double mean(std::span<const double> counts) const;
  /// The same for a guess that is always the class's median count.
  double of_medians() const;

  std::int64_t counted(int label) const;
  double of_class(int label) const;

 private:
  struct ClassCounts {
    /// Of the images that have any.
    std::vector<std::int64_t> true_counts;
    std::int64_t counted = 0;
    std::int64_t errors = 0;
  };

  std::vector<double> errors_;
  std::map<int, ClassCounts> classes_;
};

}  // namespace fovea::detect
