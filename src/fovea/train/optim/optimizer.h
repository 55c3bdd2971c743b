#pragma once

#include <torch/nn/module.h>

#include <string>
#include <vector>

#include "fovea/train/settings.h"
#include "fovea/weights/state_dict.h"

namespace fovea {

/// A factor on the rate of the parameters that a pattern selects.
struct RateFactor {
  std::string pattern;
  double factor = 1;
};

class Ema;

/// What one step of the optimiser does beside its own rule.
struct Update {
  /// Multiplies every group's rate.
  double schedule_factor = 1;
  /// Multiplies the gradients first, for clipping and the loss scale.
  double gradient_factor = 1;
  /// Optional float32 scalars on the device: the gradients are divided by the first, and nothing
  /// changes if the second is 1.
  at::Tensor gradient_divisor;
  at::Tensor skip;
  /// Is updated with the new weights.
  Ema* ema = nullptr;
};

/// The one that was asked for, or else the optimiser's default.
double weight_decay_of(const OptimizerSettings& settings);

/// SGD, Adam, AdamW or RMSprop, equal to PyTorch's. A parameter without a gradient sits a step out.
class Optimizer {
 public:
  Optimizer(const torch::nn::Module& network, OptimizerSettings settings);

  void step(const Update& update);
  void step(double schedule_factor) { step(Update{.schedule_factor = schedule_factor}); }
  /// Replaces the earlier factors.
  void set_rate_factors(const std::vector<RateFactor>& factors);

  std::vector<at::Tensor> gradients() const;
  void clear_gradients();

  /// Its own tensors, as "<parameter>/<PyTorch's name>": "fc.weight/exp_avg".
  StateDict state() const;
  void load_state(const StateDict& state);

 private:
  struct Slot {
    std::string name;
    at::Tensor parameter;
    double lr = 0;
    double weight_decay = 0;
    double rate_factor = 1;
    StateDict state;
  };
  /// Slots that one fused call can update.
  struct Cohort {
    double lr = 0;
    double weight_decay = 0;
    std::vector<Slot*> slots;
    std::vector<at::Tensor> parameters;
    std::vector<at::Tensor> gradients;

    /// Each slot's tensor of that name, which starts as zeros.
    std::vector<at::Tensor> state(const std::string& name) const;
  };

  std::vector<Cohort> cohorts(double schedule_factor);
  static bool takes_one_pass(const Cohort& cohort, const Update& update);
  /// Scales the gradient, steps and averages while each value is in a register.
  void step_in_one_pass(const Cohort& cohort, const Update& update) const;
  /// The reference for that, and the way on a GPU.
  void step_with_aten(const Cohort& cohort, const Update& update) const;
  void step_sgd(const Cohort& cohort, const Update& update) const;
  void step_adam(const Cohort& cohort, const Update& update) const;
  void step_rmsprop(const Cohort& cohort, const Update& update) const;
  double momentum() const;

  OptimizerSettings settings_;
  std::vector<Slot> slots_;
};

}  // namespace fovea
