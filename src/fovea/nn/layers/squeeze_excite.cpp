#include "fovea/nn/layers/squeeze_excite.h"

#include <ATen/Parallel.h>

#include <utility>

#include "fovea/kernels/depthwise/gate.h"
#include "fovea/kernels/instruction_set.h"
#include "fovea/nn/ops/kernel_call.h"
#include "fovea/nn/ops/kernel_choice.h"
#include "fovea/nn/ops/spatial/pooling.h"

namespace fovea::nn {
namespace {

struct GatedSumFunction : torch::autograd::Function<GatedSumFunction> {
  /// The last four of `tensors`.
  static kernels::GateWeights gate_weights(at::TensorList tensors) {
    const at::TensorList own = tensors.slice(tensors.size() - 4);
    return {floats_or_null(own[0]), floats_or_null(own[1]), floats_or_null(own[2]),
            floats_or_null(own[3])};
  }

  /// `inputs` are the map, the shortcut and the gate's weights.
  static at::Tensor forward(torch::autograd::AutogradContext* context, at::TensorList inputs,
                            Activation activation) {
    const at::Tensor& x = inputs[0];
    at::Tensor y = empty_map(x.sizes());
    if constexpr (kernels::kBuilt) {
      at::internal::lazy_init_num_threads();
      kernels::Gates gates({x.size(0), x.size(2) * x.size(3), x.size(1), inputs[2].size(0)},
                           activation);
      kernels::gated_sum_forward(gates, gate_weights(inputs), x.data_ptr<float>(),
                                 inputs[1].data_ptr<float>(), y.data_ptr<float>());
      Remembered<kernels::Gates>::put(context, std::move(gates));
    }
    torch::autograd::variable_list saved = inputs.vec();
    saved[1] = y;
    context->save_for_backward(std::move(saved));
    return y;
  }

  static torch::autograd::variable_list backward(torch::autograd::AutogradContext* context,
                                                 const torch::autograd::variable_list& incoming) {
    refuse_second_derivative("squeeze-and-excitation");
    const torch::autograd::variable_list saved = context->get_saved_variables();
    torch::autograd::variable_list gradients;
    for (const at::Tensor& tensor : saved) {
      gradients.push_back(at::empty_like(tensor));
    }
    if constexpr (kernels::kBuilt) {
      at::internal::lazy_init_num_threads();
      const at::Tensor y_grad = as_channels_last(incoming[0]);
      kernels::gated_sum_backward(Remembered<kernels::Gates>::get(context),
                                  {.weights = gate_weights(saved),
                                   .x = saved[0].data_ptr<float>(),
                                   .y = saved[1].data_ptr<float>(),
                                   .y_grad = y_grad.data_ptr<float>(),
                                   .x_grad = gradients[0].data_ptr<float>(),
                                   .shortcut_grad = gradients[1].data_ptr<float>(),
                                   .gradients = gate_weights(gradients)});
    }
    gradients.emplace_back();
    return gradients;
  }
};

}  // namespace

SqueezeExciteImpl::SqueezeExciteImpl(std::int64_t width, std::int64_t hidden, Activation activation,
                                     const std::string& squeeze_name,
                                     const std::string& excite_name)
    : squeeze(register_module(squeeze_name,
                              Conv2d(Conv2dOptions{.in = width, .out = hidden, .kernel = 1}))),
      excite(register_module(excite_name,
                             Conv2d(Conv2dOptions{.in = hidden, .out = width, .kernel = 1}))),
      activation_(activation) {}

at::Tensor SqueezeExciteImpl::gate(const at::Tensor& map) const {
  const at::Tensor means = global_average_pool(map).unsqueeze(2).unsqueeze(3);
  return excite->forward(activate(squeeze->forward(means), activation_)).sigmoid();
}

at::Tensor SqueezeExciteImpl::forward(const at::Tensor& map, const at::Tensor& shortcut) const {
  if (!fast_kernels_take(map) || !fast_kernels_take(shortcut) ||
      !fast_kernels_take(squeeze->weight) || map.dim() != 4 || map.size(1) != squeeze->options.in ||
      map.sizes() != shortcut.sizes()) {
    return at::addcmul(shortcut, map, gate(map)).relu_();
  }
  const std::vector inputs = {as_channels_last(map),        as_channels_last(shortcut),
                              squeeze->weight.contiguous(), squeeze->bias.contiguous(),
                              excite->weight.contiguous(),  excite->bias.contiguous()};
  return GatedSumFunction::apply(at::TensorList(inputs), activation_);
}

}  // namespace fovea::nn
