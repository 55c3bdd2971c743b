#pragma once

#include <c10/core/Device.h>

#include <cstdint>
#include <string>

#include "fovea/base/timer.h"
#include "fovea/train/events.h"
#include "fovea/train/meters.h"

namespace fovea {

/// Shows steps as they pass: redrawn in place on a terminal, and every Nth step in a pipe.
class ProgressLine {
 public:
  /// `shown` are further meters to put on the line, and may be null.
  ProgressLine(std::int64_t pipe_interval, const Meters* shown, at::Device device)
      : pipe_interval_(pipe_interval), shown_(shown), device_(device) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  /// A step of epoch 0 is one of validation.
  void show(const StepEvent& event);

 private:
  std::string text(const StepEvent& event) const;

  std::int64_t pipe_interval_;
  const Meters* shown_;
  at::Device device_;
  Smoothed loss_;
  Meters running_;
  Meter samples_;
  Meter seconds_;
  Meter waiting_;
  Timer since_drawn_;
};

/// The line that ends an epoch.
void log_epoch(const EpochRecord& record, bool is_best, double seconds);

}  // namespace fovea
