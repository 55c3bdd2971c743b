// The optimisers' rules on our own CPU kernel.
#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <algorithm>
#include <cmath>

#include "fovea/kernels/instruction_set.h"
#include "fovea/kernels/optimizer.h"
#include "fovea/nn/ops/kernel_choice.h"
#include "fovea/train/optim/averaging.h"
#include "fovea/train/optim/optimizer.h"

namespace fovea {

bool Optimizer::takes_one_pass(const Cohort& cohort, const Update& update) {
  return nn::fast_kernels() && !update.skip.defined() && !update.gradient_divisor.defined() &&
         std::ranges::all_of(cohort.parameters, [](const at::Tensor& parameter) {
           return parameter.is_cpu() && parameter.scalar_type() == at::kFloat;
         });
}

void Optimizer::step_in_one_pass(const Cohort& cohort, const Update& update) const {
  using kernels::UpdateRule;
  const bool is_sgd = settings_.name == "sgd";
  const bool is_adam = settings_.name.starts_with("adam");
  const UpdateRule rule{.kind = is_adam
                                    ? UpdateRule::Kind::adam
                                    : (is_sgd ? UpdateRule::Kind::sgd : UpdateRule::Kind::rmsprop),
                        .gradient_factor = update.gradient_factor,
                        .lr = cohort.lr,
                        .weight_decay = cohort.weight_decay,
                        .decouples_decay = settings_.name == "adamw",
                        .momentum = is_adam ? settings_.beta1 : momentum(),
                        .nesterov = settings_.nesterov,
                        .smoothing = is_adam ? settings_.beta2 : settings_.smoothing,
                        .eps = settings_.eps,
                        .live_share = update.ema != nullptr ? update.ema->live_share() : 0};

  const auto state_if = [&](bool is_used, const std::string& name) {
    std::vector<float*> values(cohort.slots.size());
    if (is_used) {
      std::ranges::transform(cohort.state(name), values.begin(),
                             [](const at::Tensor& tensor) { return tensor.data_ptr<float>(); });
    }
    return values;
  };
  const std::vector<float*> steps = state_if(is_adam, "step");
  const std::vector<float*> moments =
      state_if(is_adam || momentum() > 0, is_adam ? "exp_avg" : "momentum_buffer");
  const std::vector<float*> squares = state_if(!is_sgd, is_adam ? "exp_avg_sq" : "square_avg");

  std::vector<kernels::UpdatedTensor> tensors(cohort.slots.size());
  for (std::size_t index = 0; index < tensors.size(); ++index) {
    kernels::UpdatedTensor& tensor = tensors[index];
    tensor = {.count = cohort.parameters[index].numel(),
              .weights = cohort.parameters[index].data_ptr<float>(),
              .gradients = cohort.gradients[index].const_data_ptr<float>(),
              .moments = moments[index],
              .squares = squares[index]};
    if (update.ema != nullptr) {
      tensor.averages = update.ema->weights().at(cohort.slots[index]->name).data_ptr<float>();
    }
    if (is_adam) {
      const double step = ++*steps[index];
      if (settings_.bias_correction) {
        tensor.moment_correction = 1 - std::pow(settings_.beta1, step);
        tensor.square_correction = 1 - std::pow(settings_.beta2, step);
      }
    }
  }
  if constexpr (kernels::kBuilt) {
    at::internal::lazy_init_num_threads();
    kernels::update_weights(rule, tensors);
  }
}

}  // namespace fovea
