#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "fovea/train/machine.h"
#include "fovea/train/task.h"

namespace fovea {

/// The figures of a batch. Its tensors are float64 scalars, which stay on the device.
struct PassFigures {
  struct Figure {
    std::string name;
    at::Tensor value;
  };

  /// Each loss term's sum, times its factor.
  std::vector<Figure> terms;
  /// Task::running_totals() and Task::running_sums().
  std::vector<Figure> running_totals;
  Metrics running_sums;
};

struct PassOptions {
  std::int64_t micro_batches = 1;
  /// From a micro-batch's term to its share of the loss that is differentiated.
  std::function<at::Tensor(const LossTerm&)> share;
  /// PyTorch's generator cannot be seeded while a CUDA graph is being captured.
  bool seeds_generator = true;
};

/// The forward and backward passes over a batch, by micro-batch. It adds to the gradients.
PassFigures accumulate_gradients(Task& task, const Batch& batch, const Machine& machine,
                                 const PassOptions& options);

/// The parts of that for one micro-batch, between which several processes have more to do.
struct ForwardPass {
  Fields outputs;
  std::vector<LossTerm> terms;
};
ForwardPass forward_micro_batch(Task& task, const Batch& micro_batch, const Machine& machine,
                                const PassOptions& options);
at::Tensor total_loss(const std::vector<LossTerm>& terms, const PassOptions& options);
void add_figures(PassFigures& figures, Task& task, const ForwardPass& pass,
                 const Batch& micro_batch, double weight = 1);

}  // namespace fovea
