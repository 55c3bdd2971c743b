#include "fovea/nn/ops/conv/conv_function.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <torch/csrc/autograd/custom_function.h>

#include <optional>

#include "fovea/kernels/conv/convolution.h"
#include "fovea/kernels/instruction_set.h"
#include "fovea/nn/ops/aten_gradients.h"
#include "fovea/nn/ops/conv/weight_cache.h"
#include "fovea/nn/ops/kernel_call.h"

namespace fovea::nn {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;
using OptionalTensor = std::optional<at::Tensor>;

struct ConvCall {
  kernels::ConvShape shape;
  kernels::Arithmetic arithmetic;
  float scale;
  bool relu;
  bool forks;
  /// Defined in prediction, where the same weights are expected again.
  at::Tensor lasting_weight;
  // Which gradients are wanted.
  bool for_bias;
  bool for_sample_bias;
  bool for_residual;
};

struct ConvFunction : torch::autograd::Function<ConvFunction> {
  /// All are channels last. Gives y, and then x again if the call forks.
  static variable_list forward(AutogradContext* context, const at::Tensor& x,
                               const at::Tensor& weight, const OptionalTensor& bias,
                               const OptionalTensor& sample_bias, const OptionalTensor& residual,
                               const ConvCall& call) {
    const kernels::ConvShape& shape = call.shape;
    const at::Tensor y = empty_map({shape.batch, shape.out, shape.out_height(), shape.out_width()});
    at::internal::lazy_init_num_threads();
    const kernels::ConvSteps& steps = kernels::conv_steps(call.arithmetic);
    const kernels::PreparedWeights wanted = kernels::prepared_weights(steps, shape);
    at::Tensor prepared;
    if (wanted.floats > 0 && call.lasting_weight.defined()) {
      prepared =
          derived_from_weight(call.lasting_weight, wanted.form, wanted.floats, [&](float* floats) {
            kernels::prepare_weights(steps, shape, floats_or_null(weight), floats);
          });
    }
    kernels::conv_forward(steps,
                          {.shape = shape,
                           .x = floats_or_null(x),
                           .weight = floats_or_null(weight),
                           .epilogue = {floats_if_given(bias), floats_if_given(sample_bias),
                                        floats_if_given(residual), call.scale, call.relu},
                           .y = floats_or_null(y)},
                          floats_or_null(prepared));
    context->save_for_backward({x, weight, call.relu ? y : at::Tensor()});
    Remembered<ConvCall>::put(context, call);
    return call.forks ? variable_list{y, x} : variable_list{y};
  }

  static variable_list backward(AutogradContext* context, const variable_list& incoming) {
    const ConvCall& call = Remembered<ConvCall>::get(context);
    const variable_list saved = context->get_saved_variables();
    const auto& [x, weight] = std::tie(saved[0], saved[1]);
    at::Tensor relu_result = saved[2];
    if (needs_aten_gradients(incoming[0])) {
      const ConvGeometry geometry{call.shape.stride, call.shape.padding, 1, call.shape.end_padding};
      Tensors gradients = aten_conv_gradients(
          {x, weight, geometry, call.scale, call.for_bias, call.for_sample_bias, call.for_residual},
          through_relu(incoming[0], relu_result));
      gradients[0] = call.forks ? gradients[0] + incoming[1] : gradients[0];
      return gradients;
    }
    at::Tensor y_grad = as_channels_last(incoming[0]);
    at::internal::lazy_init_num_threads();
    const kernels::ConvSteps& steps = kernels::conv_steps(call.arithmetic);
    if (call.relu && (call.for_residual || !kernels::conv_backward_takes_relu(steps, call.shape))) {
      y_grad = as_channels_last(at::threshold_backward(y_grad, relu_result, 0));
      relu_result.reset();
    }
    at::Tensor x_grad;
    if (context->needs_input_grad(0)) {
      x_grad = call.forks ? map_in_place_of(incoming[1]) : empty_gradient(x);
    }
    const at::Tensor addend = call.forks ? as_channels_last(incoming[1]) : at::Tensor();
    const at::Tensor weight_grad =
        context->needs_input_grad(1) ? empty_gradient(weight) : at::Tensor();
    const at::Tensor sums = call.for_bias || call.for_sample_bias
                                ? at::empty({x.size(0), weight.size(0)}, at::kFloat)
                                : at::Tensor();
    kernels::conv_backward(steps, {.shape = call.shape,
                                   .x = floats_or_null(x),
                                   .weight = floats_or_null(weight),
                                   .y_grad = floats_or_null(y_grad),
                                   .relu_result = floats_or_null(relu_result),
                                   .scale = call.scale,
                                   .x_grad = floats_or_null(x_grad),
                                   .weight_grad = floats_or_null(weight_grad),
                                   .sample_bias_grad = floats_or_null(sums),
                                   .x_grad_addend = floats_or_null(addend)});
    return {x_grad,
            weight_grad,
            call.for_bias ? sums.sum(0) : at::Tensor(),
            call.for_sample_bias ? sums : at::Tensor(),
            call.for_residual ? y_grad : at::Tensor(),
            at::Tensor()};
  }
};

variable_list apply_conv(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias,
                         const ConvGeometry& geometry, const Epilogue& epilogue, bool forks) {
  if constexpr (kernels::kBuilt) {
    return ConvFunction::apply(
        as_channels_last(x), as_channels_last(weight), in_kernel_order(bias),
        in_kernel_order(epilogue.sample_bias), in_kernel_order(epilogue.residual),
        ConvCall{.shape = conv_shape(x.sizes(), weight, geometry),
                 .arithmetic = current_arithmetic(),
                 .scale = static_cast<float>(epilogue.scale),
                 .relu = epilogue.relu,
                 .forks = forks,
                 .lasting_weight = at::GradMode::is_enabled() ? at::Tensor() : weight,
                 .for_bias = wants_gradient(bias),
                 .for_sample_bias = wants_gradient(epilogue.sample_bias),
                 .for_residual = wants_gradient(epilogue.residual)});
  }
  return {};
}

}  // namespace

kernels::ConvShape conv_shape(at::IntArrayRef x_sizes, const at::Tensor& weight,
                              const ConvGeometry& geometry) {
  return {.batch = x_sizes[0],
          .height = x_sizes[2],
          .width = x_sizes[3],
          .in = x_sizes[1],
          .out = weight.size(0),
          .kernel = weight.size(2),
          .stride = geometry.stride,
          .padding = geometry.padding,
          .end_padding = geometry.end_padding};
}

bool conv_kernels_take(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias,
                       const ConvGeometry& geometry, const Epilogue& epilogue) {
  if (!fast_kernels_take(x) || x.dim() != 4 || weight.dim() != 4 || geometry.groups != 1) {
    return false;
  }
  const kernels::ConvShape shape = conv_shape(x.sizes(), weight, geometry);
  return shape.stride > 0 && shape.padding >= 0 && shape.end_padding >= 0 &&
         std::min(shape.height, shape.width) + 2 * shape.padding + shape.end_padding >=
             shape.kernel &&
         absent_or_sized(weight, {shape.out, shape.in, shape.kernel, shape.kernel}) &&
         absent_or_sized(bias, {shape.out}) &&
         absent_or_sized(epilogue.sample_bias, {shape.batch, shape.out}) &&
         absent_or_sized(epilogue.residual,
                         {shape.batch, shape.out, shape.out_height(), shape.out_width()});
}

at::Tensor conv2d_with_kernels(const at::Tensor& x, const at::Tensor& weight,
                               const at::Tensor& bias, const ConvGeometry& geometry,
                               const Epilogue& epilogue) {
  return apply_conv(x, weight, bias, geometry, epilogue, false).front();
}

ForkedConv forward_forked(const Conv2dImpl& conv, const at::Tensor& x, const Epilogue& epilogue) {
  if (!at::GradMode::is_enabled() || !x.requires_grad() || conv.options.kernel == 1 ||
      !conv_kernels_take(x, conv.weight, conv.bias, conv.geometry(), epilogue)) {
    return {conv.forward(x, epilogue), x};
  }
  const variable_list both = apply_conv(x, conv.weight, conv.bias, conv.geometry(), epilogue, true);
  return {both[0], both[1]};
}

}  // namespace fovea::nn
