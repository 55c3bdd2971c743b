#pragma once

#include <torch/nn/module.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "fovea/data/sample.h"
#include "fovea/train/events.h"
#include "fovea/train/optim/optimizer.h"

namespace fovea {

/// What holds for one epoch only.
struct EpochSetup {
  std::vector<RateFactor> rate_factors;
  /// Patterns of parameter names.
  std::vector<std::string> frozen;
};

/// Ways into the loop; each may be left empty. Epochs count from 0. A run resumes exactly as long
/// as every hook is a function of its arguments: a resumed epoch calls the first two again.
struct Hooks {
  std::function<std::vector<std::int64_t>(std::int64_t epoch, Key key)> choose_indices;
  std::function<EpochSetup(std::int64_t epoch)> set_up_epoch;

  std::function<void(Batch& batch, Position position)> change_batch;
  /// From the samples' weights [N] to new ones.
  std::function<at::Tensor(const at::Tensor& weights, Position position)> change_sample_weights;
  /// Runs before the forward pass, with gradients off.
  std::function<void(torch::nn::Module& network, Position position)> change_parameters;

  /// Adds to each validation's metrics, from Task::score_rows() of the whole set.
  std::function<void(const Fields& rows, Metrics& metrics)> add_metrics;

  /// On a GPU the next step may already have begun.
  std::function<void(const StepEvent&)> on_step;
  std::function<void(const EpochRecord&)> on_epoch;
};

}  // namespace fovea
