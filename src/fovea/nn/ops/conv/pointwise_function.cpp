#include "fovea/nn/ops/conv/pointwise_function.h"

#include <ATen/Parallel.h>

#include <optional>
#include <vector>

#include "fovea/kernels/instruction_set.h"
#include "fovea/kernels/pointwise/pointwise.h"
#include "fovea/nn/ops/aten_gradients.h"
#include "fovea/nn/ops/conv/conv_function.h"
#include "fovea/nn/ops/conv/weight_cache.h"
#include "fovea/nn/ops/kernel_call.h"
#include "fovea/nn/ops/kernel_choice.h"
#include "fovea/nn/ops/spatial/fast_spatial.h"

namespace fovea::nn {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

/// A linear layer if the weight has two axes, and else a convolution.
struct PointwiseFunction : torch::autograd::Function<PointwiseFunction> {
  using Optional = std::optional<at::Tensor>;

  struct Call {
    kernels::Arithmetic arithmetic = current_arithmetic();
    bool predicting = !at::GradMode::is_enabled();
    float scale = 1;
    bool relu = false;
    bool bias_learns = false;
    bool sample_bias_learns = false;
    bool residual_learns = false;
  };

  static kernels::PointwiseShape shape_of(const at::Tensor& x, const at::Tensor& weight) {
    return {x.numel() / weight.size(1), weight.size(1), weight.size(0)};
  }

  static at::MemoryFormat format_for(const at::Tensor& weight) {
    return channels_last_format(weight.dim());
  }

  /// All but the weight are dense, with their channels last.
  static at::Tensor forward(AutogradContext* context, const at::Tensor& x, const at::Tensor& weight,
                            const Optional& bias, const Optional& sample_bias,
                            const Optional& residual, Call call) {
    const kernels::PointwiseShape shape = shape_of(x, weight);
    std::vector<int64_t> sizes = x.sizes().vec();
    (weight.dim() == 2 ? sizes.back() : sizes[1]) = shape.out;
    at::Tensor y = at::empty(sizes, at::kFloat, format_for(weight));
    if constexpr (kernels::kBuilt) {
      at::internal::lazy_init_num_threads();
      const at::Tensor dense = weight.contiguous();
      const at::Tensor prepared =
          call.predicting ? prepared_pointwise_weight(weight, call.arithmetic) : at::Tensor();
      kernels::pointwise_forward({.shape = shape,
                                  .arithmetic = call.arithmetic,
                                  .x = {x.const_data_ptr<float>()},
                                  .weight = dense.const_data_ptr<float>(),
                                  .prepared = floats_or_null(prepared),
                                  .epilogue = {floats_if_given(bias), floats_if_given(sample_bias),
                                               floats_if_given(residual), call.scale, call.relu},
                                  .sample_rows = sample_bias ? shape.rows / x.size(0) : 0,
                                  .y = y.data_ptr<float>()});
    }
    call.bias_learns = bias && bias->requires_grad();
    call.sample_bias_learns = sample_bias && sample_bias->requires_grad();
    call.residual_learns = residual && residual->requires_grad();
    context->save_for_backward({x, weight, call.relu ? y : at::Tensor()});
    Remembered<Call>::put(context, call);
    return y;
  }

  static variable_list backward(AutogradContext* context, const variable_list& incoming) {
    const Call& call = Remembered<Call>::get(context);
    const variable_list saved = context->get_saved_variables();
    const auto& [x, weight, y] = std::tie(saved[0], saved[1], saved[2]);
    const kernels::PointwiseShape shape = shape_of(x, weight);
    variable_list gradients(6);
    if (needs_aten_gradients(incoming[0])) {
      if (weight.dim() != 2) {
        return aten_conv_gradients({x,
                                    weight,
                                    {},
                                    call.scale,
                                    call.bias_learns,
                                    call.sample_bias_learns,
                                    call.residual_learns},
                                   through_relu(incoming[0], y));
      }
      const at::Tensor rows = incoming[0].reshape({shape.rows, shape.out});
      gradients[0] = incoming[0].matmul(weight);
      gradients[1] = rows.t().mm(x.view({shape.rows, shape.in}));
      gradients[2] = call.bias_learns ? rows.sum(0) : at::Tensor();
      return gradients;
    }
    const at::Tensor y_grad = through_relu(incoming[0], y).contiguous(format_for(weight));
    if (context->needs_input_grad(0)) {
      gradients[0] = at::empty(x.sizes(), at::kFloat, format_for(weight));
    }
    if (context->needs_input_grad(1)) {
      gradients[1] = empty_gradient(weight);
    }
    if (call.bias_learns) {
      gradients[2] = at::empty({shape.out}, at::kFloat);
    }
    if (call.sample_bias_learns) {
      gradients[3] = y_grad.sum({2, 3}).mul_(call.scale);
    }
    if (call.residual_learns) {
      gradients[4] = y_grad;
    }
    if constexpr (kernels::kBuilt) {
      at::internal::lazy_init_num_threads();
      const at::Tensor dense = weight.contiguous();
      kernels::pointwise_backward({.shape = shape,
                                   .arithmetic = call.arithmetic,
                                   .x = {x.const_data_ptr<float>()},
                                   .weight = dense.const_data_ptr<float>(),
                                   .y_grad = {y_grad.const_data_ptr<float>()},
                                   .scale = call.scale,
                                   .x_grad = floats_or_null(gradients[0]),
                                   .weight_grad = floats_or_null(gradients[1]),
                                   .bias_grad = floats_or_null(gradients[2])});
    }
    return gradients;
  }
};

}  // namespace

bool is_pointwise(const at::Tensor& weight, const ConvGeometry& geometry) {
  return weight.dim() == 4 && weight.size(2) == 1 && weight.size(3) == 1 && geometry.groups == 1 &&
         geometry.padding == 0 && geometry.end_padding == 0;
}

bool pointwise_kernels_take(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias,
                            const ConvGeometry& geometry, const Epilogue& epilogue) {
  return is_pointwise(weight, geometry) && conv_kernels_take(x, weight, bias, geometry, epilogue);
}

at::Tensor pointwise_conv(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias,
                          const ConvGeometry& geometry, const Epilogue& epilogue) {
  return PointwiseFunction::apply(
      strided_pixels(x, geometry.stride), weight, in_kernel_order(bias),
      in_kernel_order(epilogue.sample_bias), in_kernel_order(epilogue.residual),
      PointwiseFunction::Call{.scale = static_cast<float>(epilogue.scale), .relu = epilogue.relu});
}

at::Tensor pointwise_linear(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias) {
  const PointwiseFunction::Optional none;
  return PointwiseFunction::apply(x.contiguous(), weight, in_kernel_order(bias), none, none,
                                  PointwiseFunction::Call{});
}

at::Tensor strided_pixels(const at::Tensor& x, int64_t stride) {
  if constexpr (kernels::kBuilt) {
    if (stride > 1) {
      return fast_resample(x, kernels::strided_axis(x.size(2), stride),
                           kernels::strided_axis(x.size(3), stride));
    }
  }
  return as_channels_last(x);
}

at::Tensor prepared_pointwise_weight(const at::Tensor& weight, kernels::Arithmetic arithmetic) {
  if constexpr (kernels::kBuilt) {
    const kernels::PointwiseShape shape = {.in = weight.size(1), .out = weight.size(0)};
    const kernels::PreparedWeights wanted = kernels::prepared_pointwise_weights(shape, arithmetic);
    return derived_from_weight(weight, wanted.form, wanted.floats, [&](float* floats) {
      kernels::prepare_pointwise_weights(shape, arithmetic,
                                         weight.contiguous().const_data_ptr<float>(), floats);
    });
  }
  return {};
}

}  // namespace fovea::nn
