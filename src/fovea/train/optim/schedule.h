#pragma once

#include <cstdint>

#include "fovea/train/settings.h"

namespace fovea {

/// The learning rate as a function of the position in the run; it has no state.
class Schedule {
 public:
  /// Throws InputError for an unknown name.
  explicit Schedule(ScheduleSettings settings);

  /// The share of the full rate, after `step` of `total_steps` steps and `epoch` whole epochs.
  double factor(double step, std::int64_t total_steps, std::int64_t epoch) const;

 private:
  ScheduleSettings settings_;
};

}  // namespace fovea
