#pragma once

#include <torch/nn/module.h>

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "fovea/data/batch/loader.h"
#include "fovea/train/machine.h"
#include "fovea/train/task.h"
#include "fovea/weights/state_dict.h"

namespace fovea {

/// An exponential moving average of a network. Float buffers are averaged, integer ones copied.
class Ema {
 public:
  Ema(const torch::nn::Module& network, double decay, bool warmup);

  /// The share of the live weights in the next update.
  double live_share() const;
  /// Leaves out the tensors in `done`, which the optimiser has averaged as it went. Changes nothing
  /// if `skip`, a float32 scalar on the device, is 1; uncount_update() follows once that is known.
  void update(const std::set<std::string>& done = {}, const at::Tensor& skip = {});
  void uncount_update() { --updates_; }
  const StateDict& weights() const { return average_; }
  std::int64_t updates() const { return updates_; }
  bool warms_up() const { return warmup_; }
  void set_warmup(bool warmup) { warmup_ = warmup; }
  void load(const StateDict& weights, std::int64_t updates);

 private:
  StateDict live_;
  StateDict average_;
  std::set<std::string> copied_;
  double decay_;
  bool warmup_;
  std::int64_t updates_ = 0;
};

/// The plain mean of each floating-point tensor; integer ones come from the first model.
/// All must have the same names and shapes.
StateDict mean_weights(const std::vector<StateDict>& models);

/// Replaces the running statistics of each BatchNorm that is in training mode by their mean over
/// the plan's batches.
void reestimate_batch_norm(Task& task, BatchPlan plan, const Machine& machine);

/// While one lives, the network holds `weights`; then it gets its own back.
class BorrowedWeights {
 public:
  BorrowedWeights(torch::nn::Module& network, const StateDict& weights);
  BorrowedWeights(const BorrowedWeights&) = delete;
  BorrowedWeights& operator=(const BorrowedWeights&) = delete;
  ~BorrowedWeights();

 private:
  StateDict network_;
  StateDict own_;
};

/// Copies each tensor of `from` into the one of its name.
void assign_weights(const StateDict& into, const StateDict& from);

}  // namespace fovea
