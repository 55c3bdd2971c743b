#include "fovea/nn/ops/prelu.h"

#include <ATen/Parallel.h>

#include "fovea/kernels/range.h"
#include "fovea/nn/ops/aten_gradients.h"
#include "fovea/nn/ops/kernel_call.h"

namespace fovea::nn {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

void prelu_row_backward(const float* x, const float* y_grad, const float* slopes, int64_t count,
                        float* x_grad, float* slope_sums) {
#pragma omp simd
  for (int64_t index = 0; index < count; ++index) {
    const float sloped = y_grad[index] * slopes[index];
    slope_sums[index] += y_grad[index] * std::min(x[index], 0.F);
    x_grad[index] = x[index] > 0 ? y_grad[index] : sloped;
  }
}

struct PreluFunction : torch::autograd::Function<PreluFunction> {
  /// `x` is channels last.
  static at::Tensor forward(AutogradContext* context, const at::Tensor& x,
                            const at::Tensor& slopes) {
    context->save_for_backward({x, slopes});
    return at::prelu(x, slopes);
  }

  static variable_list backward(AutogradContext* context, const variable_list& incoming) {
    const variable_list saved = context->get_saved_variables();
    if (needs_aten_gradients(incoming[0])) {
      return aten_gradients(saved, incoming[0],
                            [](const Tensors& in) { return at::prelu(in[0], in[1]); });
    }
    constexpr int64_t kShortestRow = 256;
    constexpr int64_t kRowsOfPart = 64;
    const at::Tensor& x = saved[0];
    const int64_t channels = saved[1].numel();
    const at::Tensor slopes = saved[1].repeat({kernels::parts_of(kShortestRow, channels)});
    const int64_t row = slopes.numel();
    const at::Tensor y_grad = as_channels_last(incoming[0]);
    const at::Tensor x_grad = empty_gradient(x);
    // The parts depend only on the shape, so the sums do not depend on the threads.
    const at::Tensor sums = x.new_zeros({kernels::parts_of(x.numel(), row * kRowsOfPart), row});
    at::parallel_for(0, sums.size(0), 1, [&](int64_t begin, int64_t end) {
      const int64_t last = std::min(x.numel(), end * kRowsOfPart * row);
      for (int64_t first = begin * kRowsOfPart * row; first < last; first += row) {
        prelu_row_backward(floats_or_null(x) + first, floats_or_null(y_grad) + first,
                           floats_or_null(slopes), std::min(row, last - first),
                           floats_or_null(x_grad) + first,
                           floats_or_null(sums) + (first / row / kRowsOfPart * row));
      }
    });
    return {x_grad, sums.view({-1, channels}).sum(0)};
  }
};

}  // namespace

at::Tensor prelu(const at::Tensor& input, const at::Tensor& slopes) {
  const bool fits = input.dim() >= 4 && input.dim() <= 5 && slopes.dim() == 1 &&
                    (slopes.numel() == 1 || slopes.numel() == input.size(1));
  return fits && fast_kernels_take(input) && fast_kernels_take(slopes)
             ? PreluFunction::apply(as_channels_last(input), slopes)
             : at::prelu(input, slopes);
}

}  // namespace fovea::nn
