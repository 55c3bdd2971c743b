#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "fovea/train/machine.h"
#include "fovea/train/task.h"

namespace fovea {

struct Evaluation {
  std::int64_t samples = 0;
  /// `loss`, each term of several as `loss_<term>`, then what Task::score() gave.
  Metrics metrics;
  /// Task::score_rows() of every batch, joined, on the CPU.
  Fields rows;
};

/// Scores the task's network as it stands, on each sample of `data` once. It changes no state.
/// Several processes take turns with the batches, and each gets the whole result.
Evaluation evaluate(Task& task, const Dataset& data, const Machine& machine,
                    std::int64_t batch_size, std::int64_t seed = 0);

/// A network in evaluation mode, with whatever comes before and after it.
using Predictor = std::function<Fields(const Batch&)>;

/// Reads each batch of `data` once, in order, and hands `consume` every model's outputs, as
/// float32 on the CPU. No gradients are kept. Several processes take turns with the batches;
/// each is handed all outputs, but of a batch only its draws.
void predict_batches(const std::vector<Predictor>& models, const Dataset& data,
                     const Machine& machine, std::int64_t batch_size,
                     const std::function<void(const Batch&, const std::vector<Fields>&)>& consume);

/// The mean over models of each field.
Fields mean_fields(const std::vector<Fields>& outputs);

}  // namespace fovea
