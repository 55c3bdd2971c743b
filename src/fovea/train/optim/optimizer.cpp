#include "fovea/train/optim/optimizer.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <set>
#include <utility>

#include "fovea/base/error.h"
#include "fovea/train/optim/averaging.h"
#include "fovea/train/optim/parameter_groups.h"
#include "fovea/train/step/memory_order.h"

namespace fovea {
namespace {

// The fused operators walk memory in order, so state must have its parameter's strides.
at::Tensor zero_optimizer_state(const std::string& name, const at::Tensor& parameter) {
  return name == "step" ? at::zeros({}, parameter.options().dtype(at::kFloat))
                        : at::zeros_like(parameter);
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

double weight_decay_of(const OptimizerSettings& settings) {
  return settings.weight_decay.value_or(settings.name == "adamw" ? 0.01 : 0);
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

  const double weight_decay = weight_decay_of(settings_);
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

void Optimizer::step(const Update& update) {
  const at::NoGradGuard no_gradients;
  std::set<std::string> averaged;
  for (const Cohort& cohort : cohorts(update.schedule_factor)) {
    const bool in_one_pass = takes_one_pass(cohort, update);
    if (in_one_pass) {
      step_in_one_pass(cohort, update);
    } else {
      step_with_aten(cohort, update);
    }
    for (const Slot* slot : cohort.slots) {
      // Neither way does this, and layers cache what they derive from a weight by its version.
      slot->parameter.unsafeGetTensorImpl()->bump_version();
      if (in_one_pass) {
        averaged.insert(slot->name);
      }
    }
  }
  if (update.ema != nullptr) {
    update.ema->update(averaged, update.skip);
  }
}

std::vector<Optimizer::Cohort> Optimizer::cohorts(double schedule_factor) {
  std::vector<Cohort> all;
  for (Slot& slot : slots_) {
    if (!slot.parameter.grad().defined()) {
      continue;
    }
    const double lr = slot.lr * slot.rate_factor * schedule_factor;
    const auto found = std::ranges::find_if(all, [&](const Cohort& each) {
      return each.lr == lr && each.weight_decay == slot.weight_decay;
    });
    Cohort& cohort = found != all.end()
                         ? *found
                         : all.emplace_back(Cohort{.lr = lr, .weight_decay = slot.weight_decay});
    cohort.slots.push_back(&slot);
    cohort.parameters.push_back(in_memory_order(slot.parameter));
    cohort.gradients.push_back(in_memory_order(gradient_in_parameter_layout(slot.parameter)));
  }
  return all;
}

double Optimizer::momentum() const {
  return settings_.momentum.value_or(settings_.name == "sgd" ? 0.9 : 0);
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
