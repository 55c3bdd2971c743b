// The optimisers' rules on ATen's operators.
#include <ATen/ATen.h>

#include "fovea/train/optim/optimizer.h"

namespace fovea {
namespace {

std::optional<at::Tensor> if_defined(const at::Tensor& tensor) {
  return tensor.defined() ? std::optional(tensor) : std::nullopt;
}

// Multiplies by `factor`, unless the device says to skip.
void decay_each(const std::vector<at::Tensor>& tensors, double factor, const at::Tensor& skip) {
  if (skip.defined()) {
    at::_foreach_mul_(tensors, at::full_like(skip, factor).masked_fill_(skip != 0, 1));
  } else {
    at::_foreach_mul_(tensors, factor);
  }
}

}  // namespace

void Optimizer::step_with_aten(const Cohort& cohort, const Update& update) const {
  if (update.gradient_factor != 1) {
    at::_foreach_mul_(cohort.gradients, update.gradient_factor);
  }
  if (settings_.name == "sgd") {
    step_sgd(cohort, update);
  } else if (settings_.name == "rmsprop") {
    step_rmsprop(cohort, update);
  } else {
    step_adam(cohort, update);
  }
}

void Optimizer::step_sgd(const Cohort& cohort, const Update& update) const {
  // Without dampening, a buffer of zeros gives the same first step as PyTorch's special case.
  at::_fused_sgd_(cohort.parameters, cohort.gradients,
                  momentum() > 0 ? cohort.state("momentum_buffer") : std::vector<at::Tensor>(),
                  cohort.weight_decay, momentum(), cohort.lr, /*dampening=*/0,
                  settings_.nesterov && momentum() > 0, /*maximize=*/false, /*is_first_step=*/false,
                  if_defined(update.gradient_divisor), if_defined(update.skip));
}

void Optimizer::step_adam(const Cohort& cohort, const Update& update) const {
  std::vector<at::Tensor> steps = cohort.state("step");
  if (update.skip.defined()) {
    // As a list, because the form for one tensor reads its value back.
    at::_foreach_add_(steps, std::vector<at::Tensor>(steps.size(), 1 - update.skip));
  } else {
    at::_foreach_add_(steps, 1);
  }
  if (!settings_.bias_correction) {
    // So late a step needs no correction.
    steps.assign(steps.size(), at::full_like(steps.front(), 1e12));
  }
  const std::vector<at::Tensor> means = cohort.state("exp_avg");
  const std::vector<at::Tensor> squares = cohort.state("exp_avg_sq");
  if (settings_.name == "adamw") {
    at::_fused_adamw_(cohort.parameters, cohort.gradients, means, squares, {}, steps, cohort.lr,
                      settings_.beta1, settings_.beta2, cohort.weight_decay, settings_.eps,
                      /*amsgrad=*/false, /*maximize=*/false, if_defined(update.gradient_divisor),
                      if_defined(update.skip));
  } else {
    at::_fused_adam_(cohort.parameters, cohort.gradients, means, squares, {}, steps, cohort.lr,
                     settings_.beta1, settings_.beta2, cohort.weight_decay, settings_.eps,
                     /*amsgrad=*/false, /*maximize=*/false, if_defined(update.gradient_divisor),
                     if_defined(update.skip));
  }
}

void Optimizer::step_rmsprop(const Cohort& cohort, const Update& update) const {
  if (update.gradient_divisor.defined()) {
    at::_foreach_div_(cohort.gradients, update.gradient_divisor);
  }
  if (cohort.weight_decay > 0) {
    at::_foreach_add_(cohort.gradients, cohort.parameters, cohort.weight_decay);
  }
  if (update.skip.defined()) {
    const at::Tensor skips = update.skip != 0;
    for (const at::Tensor& gradient : cohort.gradients) {
      gradient.masked_fill_(skips, 0);
    }
  }
  const std::vector<at::Tensor> squares = cohort.state("square_avg");
  decay_each(squares, settings_.smoothing, update.skip);
  at::_foreach_addcmul_(squares, cohort.gradients, cohort.gradients, 1 - settings_.smoothing);
  const std::vector<at::Tensor> divisors = at::_foreach_sqrt(squares);
  at::_foreach_add_(divisors, settings_.eps);

  if (momentum() > 0) {
    const std::vector<at::Tensor> velocities = cohort.state("momentum_buffer");
    decay_each(velocities, momentum(), update.skip);
    at::_foreach_addcdiv_(velocities, cohort.gradients, divisors);
    at::_foreach_add_(
        cohort.parameters,
        update.skip.defined() ? at::_foreach_mul(velocities, 1 - update.skip) : velocities,
        -cohort.lr);
  } else {
    at::_foreach_addcdiv_(cohort.parameters, cohort.gradients, divisors, -cohort.lr);
  }
}

}  // namespace fovea
