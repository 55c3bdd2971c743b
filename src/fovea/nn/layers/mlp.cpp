#include "fovea/nn/layers/mlp.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <torch/csrc/autograd/graph_task.h>

#include <algorithm>

#include "fovea/kernels/instruction_set.h"
#include "fovea/kernels/mlp/mlp.h"
#include "fovea/nn/ops/conv/pointwise_function.h"
#include "fovea/nn/ops/gelu.h"
#include "fovea/nn/ops/kernel_call.h"
#include "fovea/nn/ops/kernel_choice.h"

namespace fovea::nn {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

struct MlpFunction : torch::autograd::Function<MlpFunction> {
  /// Places among the inputs, and among the saved tensors. There fc1's result follows them.
  enum Place : std::uint8_t {
    kX,
    kNormWeight,
    kNormBias,
    kFc1Weight,
    kFc1Bias,
    kFc2Weight,
    kFc2Bias,
    kGamma,
    kSavedInputs
  };

  struct Call {
    float eps = 0;
    kernels::Arithmetic arithmetic = kernels::Arithmetic::float32;
    bool predicting = false;
  };

  static kernels::Mlp kernel_mlp(at::TensorList in, const Call& call) {
    const std::int64_t channels = in[kX].size(-1);
    return {.rows = in[kX].numel() / channels,
            .hidden = in[kFc1Weight].size(0),
            .arithmetic = call.arithmetic,
            .norm = {channels, floats_or_null(in[kNormWeight]), floats_or_null(in[kNormBias]),
                     call.eps},
            .fc1 = {floats_or_null(in[kFc1Weight]), floats_or_null(in[kFc1Bias])},
            .fc2 = {floats_or_null(in[kFc2Weight]), floats_or_null(in[kFc2Bias])},
            .gamma = floats_or_null(in[kGamma])};
  }

  static at::Tensor forward(AutogradContext* context, at::TensorList in, const at::Tensor& residual,
                            const Call& call) {
    kernels::Mlp mlp = kernel_mlp(in, call);
    const at::Tensor wide = at::empty({mlp.rows, mlp.hidden}, at::kFloat);
    at::Tensor y = at::empty(in[kX].sizes(), at::kFloat);
    if constexpr (kernels::kBuilt) {
      at::internal::lazy_init_num_threads();
      const auto prepare = [&](Place weight) {
        return call.predicting ? prepared_pointwise_weight(in[weight], call.arithmetic)
                               : at::Tensor();
      };
      const at::Tensor fc1 = prepare(kFc1Weight);
      const at::Tensor fc2 = prepare(kFc2Weight);
      mlp.fc1.prepared = floats_or_null(fc1);
      mlp.fc2.prepared = floats_or_null(fc2);
      kernels::mlp_forward(mlp, floats_or_null(in[kX]), floats_or_null(residual),
                           floats_or_null(wide), floats_or_null(y));
    }
    variable_list saved = in.vec();
    saved.push_back(wide);
    context->save_for_backward(saved);
    Remembered<Call>::put(context, call);
    return y;
  }

  static variable_list backward(AutogradContext* context, const variable_list& incoming) {
    refuse_second_derivative("MLP");
    const variable_list saved = context->get_saved_variables();
    const at::Tensor y_grad = incoming[0].contiguous();
    variable_list gradients(kSavedInputs);
    for (const Place place : {kX, kFc1Bias, kFc2Bias, kGamma}) {
      gradients[place] = at::empty_like(saved[place]);
    }
    if (context->needs_input_grad(kFc1Weight)) {
      gradients[kFc1Weight] = at::empty_like(saved[kFc1Weight]);
    }
    if (context->needs_input_grad(kFc2Weight) || context->needs_input_grad(kGamma)) {
      gradients[kFc2Weight] = at::empty_like(saved[kFc2Weight]);
    }
    const at::Tensor norm_grad = at::empty({2, saved[kX].size(-1)}, at::kFloat);
    if constexpr (kernels::kBuilt) {
      const at::Tensor& wide = saved.back();
      // Unless another backward pass will read it, the wide map gives way to its gradient.
      const at::Tensor wide_grad =
          torch::autograd::get_current_graph_task_keep_graph() ? at::empty_like(wide) : wide;
      const at::Tensor scratch =
          at::empty({std::max(saved[kX].numel(), saved[kFc2Weight].numel())}, at::kFloat);
      kernels::mlp_backward(kernel_mlp(saved, Remembered<Call>::get(context)),
                            floats_or_null(saved[kX]), floats_or_null(wide), floats_or_null(y_grad),
                            floats_or_null(scratch),
                            {.x = floats_or_null(gradients[kX]),
                             .wide = floats_or_null(wide_grad),
                             .norm = floats_or_null(norm_grad),
                             .fc1_weight = floats_or_null(gradients[kFc1Weight]),
                             .fc1_bias = floats_or_null(gradients[kFc1Bias]),
                             .fc2_weight = floats_or_null(gradients[kFc2Weight]),
                             .fc2_bias = floats_or_null(gradients[kFc2Bias]),
                             .gamma = floats_or_null(gradients[kGamma])});
    }
    gradients[kNormWeight] = norm_grad[0].clone();
    gradients[kNormBias] = norm_grad[1].clone();
    gradients.insert(gradients.end(), {y_grad, at::Tensor()});
    return gradients;
  }
};

/// Shapes that do not fit go to ATen, for its error.
bool mlp_shapes_fit(const ResidualMlp& mlp, const at::Tensor& x, const at::Tensor& residual) {
  const at::IntArrayRef channels = mlp.norm->weight.sizes();
  return x.dim() > 0 && x.size(-1) == channels[0] && residual.sizes() == x.sizes() &&
         mlp.gamma.sizes() == channels && mlp.fc1->weight.size(1) == channels[0] &&
         mlp.fc2->weight.sizes() == at::IntArrayRef({channels[0], mlp.fc1->weight.size(0)});
}

}  // namespace

at::Tensor ResidualMlp::forward(const at::Tensor& x, const at::Tensor& residual) const {
  variable_list inputs = {x,         norm->weight, norm->bias, fc1->weight,
                          fc1->bias, fc2->weight,  fc2->bias,  gamma};
  if (!std::ranges::all_of(inputs, fast_kernels_take) || !fast_kernels_take(residual) ||
      !mlp_shapes_fit(*this, x, residual)) {
    return at::addcmul(residual, gamma, fc2->forward(nn::gelu(fc1->forward(norm->forward(x)))));
  }
  for (at::Tensor& input : inputs) {
    input = input.contiguous();
  }
  return MlpFunction::apply(at::TensorList(inputs), residual.contiguous(),
                            MlpFunction::Call{static_cast<float>(norm->eps), current_arithmetic(),
                                              !at::GradMode::is_enabled()});
}

}  // namespace fovea::nn
