#include "fovea/nn/ops/gelu.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include "fovea/kernels/instruction_set.h"
#include "fovea/kernels/mlp/mlp_steps.h"
#include "fovea/nn/ops/aten_gradients.h"
#include "fovea/nn/ops/kernel_call.h"
#include "fovea/nn/ops/kernel_choice.h"

namespace fovea::nn {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

using GeluStep = void (*)(const float* x, std::int64_t channels, const kernels::Tile& tile);

/// `x` and `target` are dense with the same strides, and so can be taken as one long row.
[[maybe_unused]] void run_gelu_step(GeluStep step, const at::Tensor& x, const at::Tensor& target) {
  constexpr std::int64_t kGrain = 16384;
  at::parallel_for(0, x.numel(), kGrain, [&](std::int64_t begin, std::int64_t end) {
    step(floats_or_null(x), x.numel(), {{0, 1}, {begin, end}, floats_or_null(target) + begin});
  });
}

struct GeluFunction : torch::autograd::Function<GeluFunction> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& x) {
    at::Tensor y = at::empty_like(x);
    if constexpr (kernels::kBuilt) {
      run_gelu_step(kernels::fill_with_gelu, x, y);
    }
    context->save_for_backward({x});
    return y;
  }

  static variable_list backward(AutogradContext* context, const variable_list& incoming) {
    const at::Tensor x = context->get_saved_variables()[0];
    if (needs_aten_gradients(incoming[0])) {
      return {at::gelu_backward(incoming[0], x)};
    }
    const at::Tensor dx = at::empty_like(x).copy_(incoming[0]);
    if constexpr (kernels::kBuilt) {
      run_gelu_step(kernels::multiply_by_gelu_slope, x, dx);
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
