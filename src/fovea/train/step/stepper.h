#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "fovea/train/device/device_verdict.h"
#include "fovea/train/device/step_graphs.h"
#include "fovea/train/machine.h"
#include "fovea/train/optim/averaging.h"
#include "fovea/train/optim/optimizer.h"
#include "fovea/train/parallel/shared_pass.h"
#include "fovea/train/step/buffer_guard.h"
#include "fovea/train/task.h"

namespace fovea {

/// fp16's dynamic loss scale, by PyTorch's rule: halve on overflow, double after 2000 good steps.
struct LossScale {
  double scale = 65536;
  std::int64_t good_steps = 0;

  void update(bool overflowed);
};

/// A step that has begun, and whose result Stepper::finish() gives.
struct PendingStep {
  StepResult result;
  std::optional<VerdictReadback> readback;
  double loss_scale = 1;
};

/// One optimiser step, from a batch to new weights, with the state that belongs to it.
/// A skipped step leaves weights, buffers, optimiser and EMA as they were. Among several
/// processes, each passes the whole batch or its own_rows(), and all get the same result.
class Stepper {
 public:
  static constexpr double kNoLimit = std::numeric_limits<double>::infinity();

  /// The task's network must already be on the machine's device.
  /// `make_graphs` can stand in for the device's CUDA graphs.
  Stepper(Task& task, const TrainSettings& settings, const Machine& machine,
          StepGraphs::MakeGraphs make_graphs = {});

  StepResult step(const Batch& batch, double schedule_factor, double loss_limit = kNoLimit);

  /// The halves of step(). Where the machine runs ahead, begin() only queues the work, and the next
  /// step may begin before this one is finished. Steps are finished in order.
  PendingStep begin(const Batch& batch, double schedule_factor, double loss_limit = kNoLimit);
  StepResult finish(PendingStep& pending);

  std::size_t cuda_graphs() const { return graphs_ ? graphs_->count() : 0; }

  Optimizer optimizer;
  std::optional<Ema> ema;
  LossScale loss_scale;

 private:
  StepResult step_on_host(const Batch& batch, Update update, double scale, double loss_limit);
  VerdictReadback step_on_device(const Batch& batch, Update update, double scale,
                                 double loss_limit);
  PassFigures run_pass(const Batch& batch, const PassOptions& options);
  double whole_denominator(const std::string& term, const Batch& batch) const;
  bool scales_loss() const { return machine_.precision == at::kHalf; }

  Task& task_;
  const TrainSettings& settings_;
  Machine machine_;
  BufferGuard buffers_;
  DeviceRules rules_;
  std::optional<StepGraphs> graphs_;
  std::optional<SharedPass> shared_pass_;
};

}  // namespace fovea
