#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "fovea/train/averaging.h"
#include "fovea/train/events.h"
#include "fovea/train/loss_sums.h"
#include "fovea/train/machine.h"
#include "fovea/train/optimizer.h"
#include "fovea/train/task.h"

namespace fovea {

/// fp16's dynamic loss scale, by PyTorch's rule: halve on overflow, double after 2000 good steps.
struct LossScale {
  double scale = 65536;
  std::int64_t good_steps = 0;

  void update(bool overflowed);
};

struct StepResult {
  LossSums loss;
  /// Task::running_sums() over the batch.
  Metrics running_sums;
  SkipCause skipped = SkipCause::none;
};

/// One optimiser step, from a batch to new weights, with the state that belongs to it.
class Stepper {
 public:
  /// The task's network must already be on the machine's device.
  Stepper(Task& task, const TrainSettings& settings, const Machine& machine);

  /// A skipped step leaves weights, buffers, optimiser and EMA as they were.
  StepResult step(const Batch& batch, double schedule_factor,
                  double loss_limit = std::numeric_limits<double>::infinity());

  Optimizer optimizer;
  std::optional<Ema> ema;
  LossScale loss_scale;

 private:
  StepResult accumulate_gradients(const Batch& batch, double scale);
  SkipCause prepare_gradients(double scale);

  Task& task_;
  const TrainSettings& settings_;
  Machine machine_;
  std::vector<at::Tensor> buffers_;
  std::vector<at::Tensor> buffers_before_;
};

}  // namespace fovea
