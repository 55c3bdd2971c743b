#pragma once

#include <c10/core/Event.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "fovea/train/events.h"
#include "fovea/train/step/gradient_pass.h"
#include "fovea/train/step/loss_sums.h"

namespace fovea {

/// Each loss term's denominator, over the whole batch.
using Denominators = std::map<std::string, double>;

struct StepResult {
  LossSums loss;
  /// The task's running sums over the batch.
  Metrics running_sums;
  SkipCause skipped = SkipCause::none;
};

/// Reads the figures, which waits for their device.
StepResult read_figures(const PassFigures& figures, const Denominators& denominators);

/// The outcome of a pass, as worked out on the device, so that the host need not wait for it.
struct DeviceVerdict {
  PassFigures figures;
  /// float64: the figures' values in their order, and then the SkipCause.
  at::Tensor packed;
  /// float32 scalars: 1 if the step is skipped, and what the gradients are to be divided by.
  at::Tensor skip;
  at::Tensor gradient_divisor;
};

/// What a verdict is judged by, as float64 scalars on the device.
struct DeviceRules {
  at::Tensor loss_scale;
  at::Tensor loss_limit;
  /// Never 0.
  std::map<std::string, at::Tensor> denominators;
  std::optional<double> clip_norm;
};

DeviceVerdict judge_on_device(PassFigures figures, const std::vector<at::Tensor>& gradients,
                              const DeviceRules& rules);

/// A verdict on its way to the host.
class VerdictReadback {
 public:
  VerdictReadback(const DeviceVerdict& verdict, Denominators denominators);

  /// Waits for that step alone, and not for those queued behind it.
  StepResult wait();

 private:
  PassFigures figures_;
  Denominators denominators_;
  at::Tensor packed_;
  std::optional<c10::Event> arrival_;
};

}  // namespace fovea
