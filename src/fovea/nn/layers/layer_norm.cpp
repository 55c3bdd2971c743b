#include "fovea/nn/layers/layer_norm.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include "fovea/kernels/instruction_set.h"
#include "fovea/kernels/norm/layer_norm.h"
#include "fovea/nn/ops/aten_gradients.h"
#include "fovea/nn/ops/kernel_call.h"
#include "fovea/nn/ops/kernel_choice.h"

namespace fovea::nn {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

struct LayerNormFunction : torch::autograd::Function<LayerNormFunction> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& x, const at::Tensor& weight,
                            const at::Tensor& bias, float eps) {
    at::Tensor y = at::empty(x.sizes(), at::kFloat);
    if constexpr (kernels::kBuilt) {
      at::internal::lazy_init_num_threads();
      kernels::layer_norm_forward({x.size(-1), floats_or_null(weight), floats_or_null(bias), eps},
                                  x.numel() / x.size(-1), floats_or_null(x), floats_or_null(y));
    }
    context->save_for_backward({x, weight, bias});
    Remembered<float>::put(context, eps);
    return y;
  }

  static variable_list backward(AutogradContext* context, const variable_list& incoming) {
    const variable_list saved = context->get_saved_variables();
    const at::Tensor& x = saved[0];
    if (needs_aten_gradients(incoming[0])) {
      Tensors gradients = aten_gradients(saved, incoming[0], [&](const Tensors& in) {
        return layer_norm(in[0], in[1], in[2], Remembered<float>::get(context));
      });
      gradients.emplace_back();
      return gradients;
    }
    const at::Tensor dy = incoming[0].contiguous();
    const at::Tensor dx = at::empty(x.sizes(), at::kFloat);
    const at::Tensor affine_grad = at::empty({2, x.size(-1)}, at::kFloat);
    if constexpr (kernels::kBuilt) {
      kernels::layer_norm_backward(
          {x.size(-1), floats_or_null(saved[1]), nullptr, Remembered<float>::get(context)},
          x.numel() / x.size(-1), floats_or_null(x), floats_or_null(dy), floats_or_null(dx),
          floats_or_null(affine_grad));
    }
    return {dx, affine_grad[0].clone(), affine_grad[1].clone(), {}};
  }
};

}  // namespace

LayerNormImpl::LayerNormImpl(std::int64_t channels, double epsilon)
    : weight(register_parameter("weight", torch::ones({channels}))),
      bias(register_parameter("bias", torch::zeros({channels}))),
      eps(epsilon) {}

at::Tensor LayerNormImpl::forward(const at::Tensor& input) const {
  return layer_norm(input, weight, bias, eps);
}

at::Tensor layer_norm(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias,
                      double eps) {
  if (fast_kernels_take(input) && fast_kernels_take(weight) && input.dim() > 0 &&
      input.size(-1) == weight.size(0)) {
    return LayerNormFunction::apply(input.contiguous(), weight, bias, static_cast<float>(eps));
  }
  return at::layer_norm(input, weight.sizes(), weight, bias, eps);
}

at::Tensor LayerNormImpl::forward_map(const at::Tensor& map) const {
  return forward(map.permute({0, 2, 3, 1})).permute({0, 3, 1, 2});
}

}  // namespace fovea::nn
