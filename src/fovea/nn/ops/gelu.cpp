#include "fovea/nn/ops/gelu.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include "fovea/kernels/instruction_set.h"
#include "fovea/kernels/mlp/gelu.h"
#include "fovea/nn/ops/kernel_call.h"
#include "fovea/nn/ops/kernel_choice.h"

namespace fovea::nn {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

constexpr std::int64_t kGeluGrain = 16384;

struct GeluFunction : torch::autograd::Function<GeluFunction> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& x) {
    at::Tensor y = at::empty_like(x);
    if constexpr (kernels::kBuilt) {
      at::parallel_for(0, x.numel(), kGeluGrain, [&](std::int64_t begin, std::int64_t end) {
        kernels::gelu_values(floats_or_null(x) + begin, end - begin, floats_or_null(y) + begin);
      });
    }
    context->save_for_backward({x});
    return y;
  }

  static variable_list backward(AutogradContext* context, const variable_list& incoming) {
    refuse_second_derivative("GELU");
    const at::Tensor x = context->get_saved_variables()[0];
    at::Tensor dx = at::empty_like(x);
    if constexpr (kernels::kBuilt) {
      const at::Tensor dy =
          incoming[0].strides() == x.strides() ? incoming[0] : dx.copy_(incoming[0]);
      at::parallel_for(0, x.numel(), kGeluGrain, [&](std::int64_t begin, std::int64_t end) {
        kernels::gelu_gradients(floats_or_null(x) + begin, floats_or_null(dy) + begin, end - begin,
                                floats_or_null(dx) + begin);
      });
    }
    return {dx};
  }
};

}  // namespace

at::Tensor gelu(const at::Tensor& input) {
  if (!fast_kernels_take(input)) {
    return at::gelu(input);
  }
  return GeluFunction::apply(input.is_non_overlapping_and_dense() ? input : input.contiguous());
}

}  // namespace fovea::nn
