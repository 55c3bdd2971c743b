#include "fovea/nn/ops/norm/fast_norm.h"

#include <optional>
#include <utility>

#include "fovea/kernels/instruction_set.h"
#include "fovea/nn/ops/aten_gradients.h"
#include "fovea/nn/ops/kernel_call.h"
#include "fovea/nn/ops/spatial/fast_spatial.h"

namespace fovea::nn {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

/// Running statistics may change before the backward pass.
FastNorm with_own_statistics(FastNorm norm) {
  if (!norm.measured) {
    norm.mean = norm.mean.clone();
    norm.variance = norm.variance.clone();
  }
  return norm;
}

struct NormGradientTensors {
  NormGradientTensors(at::Tensor room, const at::Tensor& scale)
      : x(std::move(room)), weight(at::empty_like(scale)), bias(at::empty_like(scale)) {}

  kernels::NormGradients arrays() const {
    return {x.data_ptr<float>(), weight.data_ptr<float>(), bias.data_ptr<float>(),
            floats_or_null(residual)};
  }

  at::Tensor x;
  at::Tensor weight;
  at::Tensor bias;
  at::Tensor residual;
};

struct NormFunction : torch::autograd::Function<NormFunction> {
  struct Call {
    FastNorm norm;
    bool has_residual = false;
  };

  static at::Tensor forward(AutogradContext* context, const at::Tensor& x, const at::Tensor& weight,
                            const at::Tensor& bias, const std::optional<at::Tensor>& residual,
                            const FastNorm& norm) {
    at::Tensor y = empty_map(x.sizes());
    kernels::norm_forward(kernel_norm(norm, weight, bias), x.data_ptr<float>(),
                          residual ? residual->data_ptr<float>() : nullptr, y.data_ptr<float>());
    const bool needs_result = residual && norm.activation == Activation::relu;
    context->save_for_backward({x, weight, bias, needs_result ? y : at::Tensor()});
    Remembered<Call>::put(context, {with_own_statistics(norm), residual.has_value()});
    return y;
  }

  static variable_list backward(AutogradContext* context, const variable_list& incoming) {
    const Call& call = Remembered<Call>::get(context);
    const variable_list saved = context->get_saved_variables();
    const auto& [x, weight, bias, y] = std::tie(saved[0], saved[1], saved[2], saved[3]);
    if (needs_aten_gradients(incoming[0])) {
      const at::Tensor passed = through_relu(incoming[0], y);
      Tensors all = aten_gradients({x, weight, bias}, passed, [&](const Tensors& in) {
        return activate(aten_norm(call.norm, in[0], in[1], in[2]),
                        call.has_residual ? Activation::none : call.norm.activation);
      });
      all.insert(all.end(), {call.has_residual ? passed : at::Tensor(), at::Tensor()});
      return all;
    }
    const bool passes_dy_on = call.has_residual && !y.defined();
    const at::Tensor room = passes_dy_on ? empty_map(x.sizes()) : map_in_place_of(incoming[0]);
    const at::Tensor dy = as_channels_last(incoming[0]);
    NormGradientTensors gradients(y.defined() ? empty_map(x.sizes()) : room, weight);
    if (y.defined()) {
      gradients.residual = room;
    }
    kernels::norm_backward(kernel_norm(call.norm, weight, bias), x.data_ptr<float>(),
                           floats_or_null(y), dy.data_ptr<float>(), gradients.arrays());
    if (passes_dy_on) {
      gradients.residual = dy;
    }
    return {gradients.x, gradients.weight, gradients.bias, gradients.residual, {}};
  }
};

struct PooledNormFunction : torch::autograd::Function<PooledNormFunction> {
  struct Call {
    FastNorm norm;
    kernels::PoolShape pool;
  };

  static at::Tensor forward(AutogradContext* context, const at::Tensor& x, const at::Tensor& weight,
                            const at::Tensor& bias, const Call& call) {
    const auto& [norm, pool] = call;
    at::Tensor y = empty_map({pool.images, pool.channels, pool.out_height, pool.out_width});
    const at::Tensor picked = empty_map(y.sizes());
    const at::Tensor choices = empty_map(y.sizes(), at::kByte);
    kernels::pooled_norm_forward(kernel_norm(norm, weight, bias), pool, x.data_ptr<float>(),
                                 picked.data_ptr<float>(), choices.data_ptr<uint8_t>(),
                                 y.data_ptr<float>());
    context->save_for_backward({x, weight, bias, picked, choices});
    Remembered<Call>::put(context, {with_own_statistics(norm), pool});
    return y;
  }

  static variable_list backward(AutogradContext* context, const variable_list& incoming) {
    const auto& [norm, pool] = Remembered<Call>::get(context);
    const variable_list saved = context->get_saved_variables();
    const auto& [x, weight, bias, picked, choices] =
        std::tie(saved[0], saved[1], saved[2], saved[3], saved[4]);
    if (needs_aten_gradients(incoming[0])) {
      Tensors all = aten_gradients(
          {x, weight, bias}, unpooled(incoming[0], choices, pool), [&](const Tensors& in) {
            return activate(aten_norm(norm, in[0], in[1], in[2]), norm.activation);
          });
      all.emplace_back();
      return all;
    }
    const at::Tensor scratch = map_in_place_of(incoming[0]);
    const at::Tensor dy = as_channels_last(incoming[0]);
    const NormGradientTensors gradients(empty_map(x.sizes()), weight);
    kernels::pooled_norm_backward(kernel_norm(norm, weight, bias), pool, x.data_ptr<float>(),
                                  picked.data_ptr<float>(), choices.data_ptr<uint8_t>(),
                                  dy.data_ptr<float>(), scratch.data_ptr<float>(),
                                  gradients.arrays());
    return {gradients.x, gradients.weight, gradients.bias, {}};
  }
};

}  // namespace

kernels::Norm kernel_norm(const FastNorm& norm, const at::Tensor& weight, const at::Tensor& bias) {
  return {.shape = norm.shape,
          .mean = norm.mean.data_ptr<float>(),
          .variance = norm.variance.data_ptr<float>(),
          .weight = weight.data_ptr<float>(),
          .bias = bias.data_ptr<float>(),
          .eps = norm.eps,
          .activation = norm.activation,
          .measured = norm.measured,
          .pool_sums = norm.pool_sums};
}

void measure_statistics(FastNorm& norm, const at::Tensor& x) {
  norm.mean = at::empty({norm.shape.samples * norm.shape.groups}, at::kFloat);
  norm.variance = at::empty_like(norm.mean);
  norm.measured = true;
  if constexpr (kernels::kBuilt) {
    kernels::measure_norm_statistics(norm.shape, x.data_ptr<float>(), norm.mean.data_ptr<float>(),
                                     norm.variance.data_ptr<float>());
  }
}

at::Tensor fast_norm(const FastNorm& norm, const at::Tensor& x, const at::Tensor& weight,
                     const at::Tensor& bias, const at::Tensor& residual) {
  std::optional<at::Tensor> addend;
  if (residual.defined()) {
    addend = as_channels_last(residual.expand_as(x));
  }
  if constexpr (kernels::kBuilt) {
    return NormFunction::apply(x, weight, bias, addend, norm);
  }
  return {};
}

at::Tensor fast_pooled_norm(const FastNorm& norm, const kernels::PoolShape& pool,
                            const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias) {
  if constexpr (kernels::kBuilt) {
    return PooledNormFunction::apply(x, weight, bias, PooledNormFunction::Call{norm, pool});
  }
  return {};
}

at::Tensor aten_norm(const FastNorm& norm, const at::Tensor& x, const at::Tensor& weight,
                     const at::Tensor& bias) {
  TORCH_CHECK(!norm.pool_sums, "a BatchNorm that processes share has no second derivative");
  if (!norm.measured) {
    return at::batch_norm(x, weight, bias, norm.mean, norm.variance, false, 0, norm.eps, false);
  }
  return norm.shape.samples == x.size(0)
             ? at::group_norm(x.contiguous(), norm.shape.groups, weight, bias, norm.eps)
             : at::batch_norm(x, weight, bias, {}, {}, true, 0, norm.eps, false);
}

}  // namespace fovea::nn
