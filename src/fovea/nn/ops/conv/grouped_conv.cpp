#include "fovea/nn/ops/conv/grouped_conv.h"

#include <ATen/Parallel.h>

#include <algorithm>
#include <optional>

#include "fovea/kernels/depthwise/depthwise.h"
#include "fovea/kernels/depthwise/grouped.h"
#include "fovea/kernels/instruction_set.h"
#include "fovea/nn/ops/aten_gradients.h"
#include "fovea/nn/ops/conv/conv_function.h"
#include "fovea/nn/ops/kernel_call.h"
#include "fovea/nn/ops/kernel_choice.h"

namespace fovea::nn {
namespace {

struct GroupedConvFunction : torch::autograd::Function<GroupedConvFunction> {
  struct Call {
    kernels::ConvShape shape;
    int64_t groups = 0;
    bool bias_learns = false;

    bool is_depthwise() const { return groups == shape.in; }
  };

  /// All tensors are channels-last.
  static at::Tensor forward(torch::autograd::AutogradContext* context, const at::Tensor& x,
                            const at::Tensor& weight, const std::optional<at::Tensor>& bias,
                            const Call& call) {
    const kernels::ConvShape& shape = call.shape;
    at::Tensor y = empty_map({shape.batch, shape.out, shape.out_height(), shape.out_width()});
    const float* biases = floats_if_given(bias);
    if constexpr (kernels::kBuilt) {
      at::internal::lazy_init_num_threads();
      if (call.is_depthwise()) {
        kernels::depthwise_forward({.shape = shape,
                                    .x = x.data_ptr<float>(),
                                    .weight = weight.data_ptr<float>(),
                                    .bias = biases,
                                    .y = y.data_ptr<float>()});
      } else {
        kernels::grouped_forward({.shape = shape,
                                  .x = x.data_ptr<float>(),
                                  .weight = weight.data_ptr<float>(),
                                  .epilogue = {.bias = biases},
                                  .y = y.data_ptr<float>()},
                                 call.groups);
      }
    }
    context->save_for_backward({x, weight});
    Remembered<Call>::put(context, call);
    return y;
  }

  static torch::autograd::variable_list backward(torch::autograd::AutogradContext* context,
                                                 const torch::autograd::variable_list& incoming) {
    const Call& call = Remembered<Call>::get(context);
    const torch::autograd::variable_list saved = context->get_saved_variables();
    const at::Tensor& x = saved[0];
    const at::Tensor& weight = saved[1];
    if (needs_aten_gradients(incoming[0])) {
      return aten_conv_gradients(
          {x, weight, {call.shape.stride, call.shape.padding, call.groups}, 1, call.bias_learns},
          incoming[0]);
    }
    const at::Tensor y_grad = as_channels_last(incoming[0]);
    const at::Tensor x_grad = context->needs_input_grad(0) ? at::empty_like(x) : at::Tensor();
    const at::Tensor weight_grad =
        context->needs_input_grad(1) ? at::empty_like(weight) : at::Tensor();
    at::Tensor bias_grad;
    if (call.bias_learns) {
      bias_grad = call.is_depthwise() ? empty_map({call.shape.out}) : y_grad.sum({0, 2, 3});
    }
    if constexpr (kernels::kBuilt) {
      at::internal::lazy_init_num_threads();
      if (call.is_depthwise()) {
        kernels::depthwise_backward({.shape = call.shape,
                                     .x = x.data_ptr<float>(),
                                     .weight = weight.data_ptr<float>(),
                                     .y_grad = y_grad.data_ptr<float>(),
                                     .x_grad = floats_or_null(x_grad),
                                     .weight_grad = floats_or_null(weight_grad),
                                     .bias_grad = floats_or_null(bias_grad)});
      } else {
        kernels::grouped_backward({.shape = call.shape,
                                   .x = x.data_ptr<float>(),
                                   .weight = weight.data_ptr<float>(),
                                   .y_grad = y_grad.data_ptr<float>(),
                                   .x_grad = floats_or_null(x_grad),
                                   .weight_grad = floats_or_null(weight_grad)},
                                  call.groups);
      }
    }
    return {x_grad, weight_grad, bias_grad, {}};
  }
};

}  // namespace

bool grouped_kernels_take(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias,
                          const ConvGeometry& geometry) {
  if (geometry.groups < 2 || !fast_kernels_take(x) || !fast_kernels_take(weight) || x.dim() != 4 ||
      weight.dim() != 4 || geometry.stride < 1 || geometry.padding < 0 ||
      geometry.end_padding != 0) {
    return false;
  }
  const kernels::ConvShape shape = conv_shape(x.sizes(), weight, geometry);
  const int64_t group_in = weight.size(1);
  return group_in * geometry.groups == shape.in && shape.out % geometry.groups == 0 &&
         weight.size(3) == shape.kernel &&
         std::min(shape.height, shape.width) + 2 * shape.padding >= shape.kernel &&
         absent_or_sized(bias, {shape.out}) &&
         (group_in == 1 ? kernels::depthwise_takes(shape)
                        : group_in >= kernels::kLeastGroupChannels);
}

at::Tensor grouped_conv2d_with_kernels(const at::Tensor& x, const at::Tensor& weight,
                                       const at::Tensor& bias, const ConvGeometry& geometry) {
  if (!grouped_kernels_take(x, weight, bias, geometry)) {
    return {};
  }
  return GroupedConvFunction::apply(
      as_channels_last(x), as_channels_last(weight), in_kernel_order(bias),
      GroupedConvFunction::Call{conv_shape(x.sizes(), weight, geometry), geometry.groups,
                                wants_gradient(bias)});
}

}  // namespace fovea::nn
