#include "fovea/train/optimizer.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <map>
#include <utility>

#include "fovea/base/error.h"
#include "fovea/train/parameter_groups.h"

namespace fovea {
namespace {

// The fused operators walk memory in order, so state must have its parameter's strides.
at::Tensor zero_optimizer_state(const std::string& name, const at::Tensor& parameter) {
  return name == "step" ? at::zeros({}, parameter.options().dtype(at::kFloat))
                        : at::zeros_like(parameter);
}

// A view of the values as they lie in memory. Given any other layout than row-major, the fused
// operators would make a rearranged copy in every step.
at::Tensor in_memory_order(const at::Tensor& tensor) {
  return tensor.dim() > 1 ? tensor.as_strided({tensor.numel()}, {1}) : tensor;
}

at::Tensor gradient_in_parameter_layout(const at::Tensor& parameter) {
  const at::Tensor& gradient = parameter.grad();
  for (std::int64_t axis = 0; axis < parameter.dim(); ++axis) {
    if (parameter.size(axis) > 1 && gradient.stride(axis) != parameter.stride(axis)) {
      return at::empty_like(parameter).copy_(gradient);
    }
  }
  return gradient;
}

}  // namespace

double default_weight_decay(const OptimizerSettings& settings) {
  return settings.name == "adamw" ? 0.01 : 0;
}

Optimizer::Optimizer(const torch::nn::Module& network, OptimizerSettings settings)
    : settings_(std::move(settings)) {
  const std::string& kind = settings_.name;
  if (kind != "sgd" && kind != "adam" && kind != "adamw" && kind != "rmsprop") {
    throw InputError("--optimizer: '{}' is not one of adamw, adam, sgd, rmsprop", kind);
  }
  std::vector<ParameterGroup> groups;
  for (const std::string& text : settings_.groups) {
    groups.push_back(parse_parameter_group(text));
    require_selected_parameter(network, groups.back().pattern, "--parameter-group");
  }
  groups.push_back({.pattern = "*"});

  const double weight_decay = settings_.weight_decay.value_or(default_weight_decay(settings_));
  for (const auto& item : network.named_parameters()) {
    const bool is_tied = std::ranges::any_of(
        slots_, [&](const Slot& slot) { return slot.parameter.is_same(item.value()); });
    if (!item.value().defined() || is_tied) {
      continue;
    }
    if (!item.value().is_non_overlapping_and_dense()) {
      throw Error("the parameter {} has gaps in its memory; register a clone of it", item.key());
    }
    const ParameterGroup& group = *std::ranges::find_if(groups, [&](const ParameterGroup& each) {
      return selects_parameter(each.pattern, item.key());
    });
    slots_.push_back({.name = item.key(),
                      .parameter = item.value(),
                      .lr = group.lr.value_or(settings_.lr),
                      .weight_decay = group.weight_decay.value_or(weight_decay)});
  }
}

void Optimizer::set_rate_factors(const std::vector<RateFactor>& factors) {
  for (Slot& slot : slots_) {
    slot.rate_factor = 1;
    for (const RateFactor& each : factors) {
      slot.rate_factor *= selects_parameter(each.pattern, slot.name) ? each.factor : 1;
    }
  }
}

void Optimizer::step(double schedule_factor) {
  const at::NoGradGuard no_gradients;
  std::map<std::pair<double, double>, Cohort> cohorts;
  for (Slot& slot : slots_) {
    if (slot.parameter.grad().defined()) {
      const double lr = slot.lr * slot.rate_factor * schedule_factor;
      Cohort& cohort = cohorts
                           .try_emplace({lr, slot.weight_decay},
                                        Cohort{.lr = lr, .weight_decay = slot.weight_decay})
                           .first->second;
      cohort.slots.push_back(&slot);
      cohort.parameters.push_back(in_memory_order(slot.parameter));
      cohort.gradients.push_back(in_memory_order(gradient_in_parameter_layout(slot.parameter)));
    }
  }
  for (const auto& [key, cohort] : cohorts) {
    if (settings_.name == "sgd") {
      step_sgd(cohort);
    } else if (settings_.name == "rmsprop") {
      step_rmsprop(cohort);
    } else {
      step_adam(cohort);
    }
    // The fused operators do not, and layers cache what they derive from a weight by its version.
    for (const Slot* slot : cohort.slots) {
      slot->parameter.unsafeGetTensorImpl()->bump_version();
    }
  }
}

std::vector<at::Tensor> Optimizer::Cohort::state(const std::string& name) const {
  std::vector<at::Tensor> tensors;
  tensors.reserve(slots.size());
  for (Slot* slot : slots) {
    at::Tensor& tensor = slot->state[name];
    if (!tensor.defined()) {
      tensor = zero_optimizer_state(name, slot->parameter);
    }
    tensors.push_back(in_memory_order(tensor));
  }
  return tensors;
}

void Optimizer::step_sgd(const Cohort& cohort) const {
  // Without dampening, a buffer of zeros gives the same first step as PyTorch's special case.
  const double momentum = settings_.momentum.value_or(0.9);
  at::_fused_sgd_(cohort.parameters, cohort.gradients,
                  momentum > 0 ? cohort.state("momentum_buffer") : std::vector<at::Tensor>(),
                  cohort.weight_decay, momentum, cohort.lr, /*dampening=*/0,
                  settings_.nesterov && momentum > 0, /*maximize=*/false, /*is_first_step=*/false);
}

void Optimizer::step_adam(const Cohort& cohort) const {
  std::vector<at::Tensor> steps = cohort.state("step");
  at::_foreach_add_(steps, 1);
  if (!settings_.bias_correction) {
    // So late a step needs no correction.
    steps.assign(steps.size(), at::full_like(steps.front(), 1e12));
  }
  const std::vector<at::Tensor> means = cohort.state("exp_avg");
  const std::vector<at::Tensor> squares = cohort.state("exp_avg_sq");
  if (settings_.name == "adamw") {
    at::_fused_adamw_(cohort.parameters, cohort.gradients, means, squares, {}, steps, cohort.lr,
                      settings_.beta1, settings_.beta2, cohort.weight_decay, settings_.eps,
                      /*amsgrad=*/false, /*maximize=*/false);
  } else {
    at::_fused_adam_(cohort.parameters, cohort.gradients, means, squares, {}, steps, cohort.lr,
                     settings_.beta1, settings_.beta2, cohort.weight_decay, settings_.eps,
                     /*amsgrad=*/false, /*maximize=*/false);
  }
}

void Optimizer::step_rmsprop(const Cohort& cohort) const {
  if (cohort.weight_decay > 0) {
    at::_foreach_add_(cohort.gradients, cohort.parameters, cohort.weight_decay);
  }
  const std::vector<at::Tensor> squares = cohort.state("square_avg");
  at::_foreach_mul_(squares, settings_.smoothing);
  at::_foreach_addcmul_(squares, cohort.gradients, cohort.gradients, 1 - settings_.smoothing);
  const std::vector<at::Tensor> divisors = at::_foreach_sqrt(squares);
  at::_foreach_add_(divisors, settings_.eps);

  const double momentum = settings_.momentum.value_or(0);
  if (momentum > 0) {
    const std::vector<at::Tensor> velocities = cohort.state("momentum_buffer");
    at::_foreach_mul_(velocities, momentum);
    at::_foreach_addcdiv_(velocities, cohort.gradients, divisors);
    at::_foreach_add_(cohort.parameters, velocities, -cohort.lr);
  } else {
    at::_foreach_addcdiv_(cohort.parameters, cohort.gradients, divisors, -cohort.lr);
  }
}

std::vector<at::Tensor> Optimizer::gradients() const {
  std::vector<at::Tensor> all;
  for (const Slot& slot : slots_) {
    if (slot.parameter.grad().defined()) {
      all.push_back(slot.parameter.grad());
    }
  }
  return all;
}

void Optimizer::clear_gradients() {
  for (const Slot& slot : slots_) {
    slot.parameter.mutable_grad().reset();
  }
}

StateDict Optimizer::state() const {
  StateDict all;
  for (const Slot& slot : slots_) {
    put_prefix(all, slot.name + "/", slot.state);
  }
  return all;
}

void Optimizer::load_state(const StateDict& state) {
  const at::NoGradGuard no_gradients;
  for (Slot& slot : slots_) {
    slot.state.clear();
    for (const auto& [name, tensor] : take_prefix(state, slot.name + "/")) {
      slot.state[name] = zero_optimizer_state(name, slot.parameter).copy_(tensor);
    }
  }
}

}  // namespace fovea
