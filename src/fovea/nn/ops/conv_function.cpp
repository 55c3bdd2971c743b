#include "fovea/nn/ops/conv_function.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <torch/csrc/autograd/custom_function.h>

#include <optional>

#include "fovea/kernels/conv/convolution.h"
#include "fovea/kernels/instruction_set.h"
#include "fovea/nn/ops/kernel_choice.h"
#include "fovea/nn/ops/weight_cache.h"

namespace fovea::nn {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;
using OptionalTensor = std::optional<at::Tensor>;

OptionalTensor if_defined(const at::Tensor& tensor) {
  return tensor.defined() ? OptionalTensor(tensor) : std::nullopt;
}

/// In the order that the kernels expect. Undefined for no tensor.
at::Tensor in_kernel_order(const OptionalTensor& tensor) {
  if (!tensor || !tensor->defined()) {
    return {};
  }
  return tensor->contiguous(tensor->dim() == 4 ? at::MemoryFormat::ChannelsLast
                                               : at::MemoryFormat::Contiguous);
}

float* floats_or_null(const at::Tensor& tensor) {
  return tensor.defined() ? tensor.data_ptr<float>() : nullptr;
}

at::Tensor empty_channels_last(at::IntArrayRef sizes) {
  return at::empty(sizes, at::kFloat, at::MemoryFormat::ChannelsLast);
}

kernels::ConvShape conv_shape(const at::Tensor& x, const at::Tensor& weight,
                              const ConvGeometry& geometry) {
  return {.batch = x.size(0),
          .height = x.size(2),
          .width = x.size(3),
          .in = x.size(1),
          .out = weight.size(0),
          .kernel = weight.size(2),
          .stride = geometry.stride,
          .padding = geometry.padding,
          .end_padding = geometry.end_padding};
}

/// `lasting_weight` is defined in prediction, where the same weights are expected again.
void run_conv_forward(const kernels::ConvForward& pass, const at::Tensor& lasting_weight) {
  if constexpr (kernels::kBuilt) {
    at::internal::lazy_init_num_threads();
    const kernels::ConvSteps& steps = kernels::conv_steps();
    const kernels::PreparedWeights wanted = kernels::prepared_weights(steps, pass.shape);
    at::Tensor prepared;
    if (wanted.floats > 0 && lasting_weight.defined()) {
      prepared = derived_from_weight(
          lasting_weight, wanted.form, wanted.floats,
          [&](float* floats) { kernels::prepare_weights(steps, pass.shape, pass.weight, floats); });
    }
    kernels::conv_forward(steps, pass, floats_or_null(prepared));
  }
}

void run_conv_backward(const kernels::ConvBackward& pass) {
  if constexpr (kernels::kBuilt) {
    at::internal::lazy_init_num_threads();
    kernels::conv_backward(kernels::conv_steps(), pass);
  }
}

bool kernels_apply_relu_mask(const kernels::ConvShape& shape) {
  if constexpr (kernels::kBuilt) {
    return kernels::conv_backward_takes_relu(shape);
  }
  return false;
}

struct ConvSettings {
  ConvGeometry geometry;
  double scale = 1;
  bool relu = false;
  bool predicting = false;
};

struct ConvFunction : torch::autograd::Function<ConvFunction> {
  /// `x` is channels-last.
  static at::Tensor forward(AutogradContext* context, const at::Tensor& x, const at::Tensor& weight,
                            const OptionalTensor& bias, const OptionalTensor& sample_bias,
                            const OptionalTensor& residual, const ConvSettings& settings) {
    const kernels::ConvShape shape = conv_shape(x, weight, settings.geometry);
    at::Tensor y =
        empty_channels_last({shape.batch, shape.out, shape.out_height(), shape.out_width()});
    // The temporary tensors live until the call returns.
    run_conv_forward({.shape = shape,
                      .x = floats_or_null(x),
                      .weight = floats_or_null(in_kernel_order(weight)),
                      .epilogue = {.bias = floats_or_null(in_kernel_order(bias)),
                                   .sample_bias = floats_or_null(in_kernel_order(sample_bias)),
                                   .residual = floats_or_null(in_kernel_order(residual)),
                                   .scale = static_cast<float>(settings.scale),
                                   .relu = settings.relu},
                      .y = floats_or_null(y)},
                     settings.predicting ? weight : at::Tensor());
    context->save_for_backward({x, weight, settings.relu ? y : at::Tensor()});
    auto& saved = context->saved_data;
    saved["stride"] = settings.geometry.stride;
    saved["padding"] = settings.geometry.padding;
    saved["end_padding"] = settings.geometry.end_padding;
    saved["scale"] = settings.scale;
    saved["bias"] = bias && bias->requires_grad();
    saved["sample_bias"] = sample_bias && sample_bias->requires_grad();
    saved["residual"] = residual && residual->requires_grad();
    return y;
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    TORCH_CHECK(!at::GradMode::is_enabled(),
                "the fast convolution has no second derivative; call set_fast_kernels(false)");
    const variable_list tensors = context->get_saved_variables();
    auto& saved = context->saved_data;
    const at::Tensor& x = tensors[0];
    const at::Tensor& weight = tensors[1];
    at::Tensor relu_result = tensors[2];
    at::Tensor y_grad = in_kernel_order(gradients[0]);
    const kernels::ConvShape shape = conv_shape(x, weight,
                                                {.stride = saved["stride"].toInt(),
                                                 .padding = saved["padding"].toInt(),
                                                 .end_padding = saved["end_padding"].toInt()});
    if (relu_result.defined() && (saved["residual"].toBool() || !kernels_apply_relu_mask(shape))) {
      y_grad = in_kernel_order(at::threshold_backward(y_grad, relu_result, 0));
      relu_result.reset();
    }
    const auto gradient_like = [&](const at::Tensor& input, size_t index) {
      if (!context->needs_input_grad(index)) {
        return at::Tensor();
      }
      // Even the strides of axes of size 1 must match, or autograd copies the gradient.
      return input.is_contiguous(at::MemoryFormat::ChannelsLast)
                 ? at::empty_strided(input.sizes(), input.strides(), at::kFloat)
                 : empty_channels_last(input.sizes());
    };
    const at::Tensor x_grad = gradient_like(x, 0);
    const at::Tensor weight_grad = gradient_like(weight, 1);
    const at::Tensor sums = saved["bias"].toBool() || saved["sample_bias"].toBool()
                                ? at::empty({x.size(0), weight.size(0)}, at::kFloat)
                                : at::Tensor();
    run_conv_backward({.shape = shape,
                       .x = floats_or_null(x),
                       .weight = floats_or_null(in_kernel_order(weight)),
                       .y_grad = floats_or_null(y_grad),
                       .relu_result = floats_or_null(relu_result),
                       .scale = static_cast<float>(saved["scale"].toDouble()),
                       .x_grad = floats_or_null(x_grad),
                       .weight_grad = floats_or_null(weight_grad),
                       .sample_bias_grad = floats_or_null(sums)});
    return {x_grad,
            weight_grad,
            saved["bias"].toBool() ? sums.sum(0) : at::Tensor(),
            saved["sample_bias"].toBool() ? sums : at::Tensor(),
            saved["residual"].toBool() ? y_grad : at::Tensor(),
            at::Tensor()};
  }
};

bool absent_or_sized(const at::Tensor& tensor, at::IntArrayRef sizes) {
  return !tensor.defined() || (fast_kernels_take(tensor) && tensor.sizes() == sizes);
}

}  // namespace

bool conv_kernels_take(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias,
                       const ConvGeometry& geometry, const Epilogue& epilogue) {
  if (!fast_kernels_take(x) || x.dim() != 4 || weight.dim() != 4 || geometry.groups != 1) {
    return false;
  }
  const kernels::ConvShape shape = conv_shape(x, weight, geometry);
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
  return ConvFunction::apply(
      in_kernel_order(x), weight, if_defined(bias), if_defined(epilogue.sample_bias),
      if_defined(epilogue.residual),
      ConvSettings{geometry, epilogue.scale, epilogue.relu, !at::GradMode::is_enabled()});
}

}  // namespace fovea::nn
