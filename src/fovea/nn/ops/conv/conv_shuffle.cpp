#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <torch/csrc/autograd/custom_function.h>

#include "fovea/kernels/instruction_set.h"
#include "fovea/kernels/spatial/pixel_shuffle.h"
#include "fovea/nn/conv.h"
#include "fovea/nn/ops/aten_gradients.h"
#include "fovea/nn/ops/kernel_choice.h"

namespace fovea::nn {
namespace {

/// Shuffles by two, or undoes that. Each is the other's gradient.
struct ShuffleFunction : torch::autograd::Function<ShuffleFunction> {
  static at::Tensor forward(torch::autograd::AutogradContext* context, const at::Tensor& input,
                            bool undo) {
    context->saved_data["undo"] = undo;
    const at::Tensor x = input.contiguous(at::MemoryFormat::ChannelsLast);
    const auto side = [&](int64_t axis) { return undo ? x.size(axis) / 2 : x.size(axis) * 2; };
    at::Tensor y = at::empty({x.size(0), undo ? x.size(1) * 4 : x.size(1) / 4, side(2), side(3)},
                             at::kFloat, at::MemoryFormat::ChannelsLast);
    if constexpr (kernels::kBuilt) {
      at::internal::lazy_init_num_threads();
      const at::Tensor& coarse = undo ? y : x;
      (undo ? kernels::unshuffle_by_two : kernels::shuffle_by_two)(
          {coarse.size(0) * coarse.size(2), coarse.size(3), coarse.size(1) / 4},
          x.const_data_ptr<float>(), y.data_ptr<float>());
    }
    return y;
  }

  static torch::autograd::variable_list backward(torch::autograd::AutogradContext* context,
                                                 const torch::autograd::variable_list& gradients) {
    const bool undid = context->saved_data["undo"].toBool();
    if (needs_aten_gradients(gradients[0])) {
      return {undid ? at::pixel_shuffle(gradients[0], 2) : at::pixel_unshuffle(gradients[0], 2),
              {}};
    }
    return {apply(gradients[0], !undid), at::Tensor()};
  }
};

}  // namespace

at::Tensor pixel_shuffle(const at::Tensor& x, int64_t factor) {
  if (factor == 2 && fast_kernels_take(x) && x.dim() == 4 && x.size(1) % 4 == 0) {
    return ShuffleFunction::apply(x, false);
  }
  return at::pixel_shuffle(x.contiguous(at::MemoryFormat::ChannelsLast), factor)
      .contiguous(at::MemoryFormat::ChannelsLast);
}

}  // namespace fovea::nn
