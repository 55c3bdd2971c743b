#pragma once

#include <cstdint>

#include "fovea/train/metrics.h"

namespace fovea {

/// Where a run stands: how many whole epochs and steps lie behind it.
struct Position {
  std::int64_t epoch = 0;
  std::int64_t step = 0;
};

enum class SkipCause : std::uint8_t { none, loss_not_finite, loss_too_large, gradient_not_finite };

/// A step that has just been taken. Steps and epochs count from 1 here, as in the run's files.
struct StepEvent {
  std::int64_t epoch = 0;
  std::int64_t step = 0;
  std::int64_t total_steps = 0;
  std::int64_t samples = 0;
  double lr = 0;
  /// `loss`, and `loss_<term>` where there are several.
  Metrics loss;
  /// The task's running metrics, as means over this batch.
  Metrics running;
  SkipCause skipped = SkipCause::none;
  /// The whole step, and the part of it spent waiting for data.
  double seconds = 0;
  double waiting_seconds = 0;
};

/// An epoch that has ended, or the run's last step: one row of history.csv.
struct EpochRecord {
  std::int64_t epoch = 0;
  std::int64_t step = 0;
  double lr = 0;
  Metrics train;
  /// The live and the averaged weights' scores; empty where there was no validation.
  Metrics validation;
  Metrics ema_validation;
};

}  // namespace fovea
