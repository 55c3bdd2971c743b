#include "fovea/nn/ops/conv/inverted_residual.h"

#include <ATen/Parallel.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "fovea/kernels/depthwise/depthwise.h"
#include "fovea/kernels/depthwise/inverted_residual.h"
#include "fovea/kernels/instruction_set.h"
#include "fovea/nn/ops/aten_gradients.h"
#include "fovea/nn/ops/conv/conv_function.h"
#include "fovea/nn/ops/conv/pointwise_function.h"
#include "fovea/nn/ops/kernel_call.h"
#include "fovea/nn/ops/norm/fast_norm.h"

namespace fovea::nn {
namespace {

std::array<BatchNormImpl*, 3> block_norms(InvertedResidual& block) {
  return {block.first_norm.get(), block.second_norm.get(), block.last_norm.get()};
}

/// Nothing where the kernels do not take the block.
std::optional<kernels::BlockShape> fused_block_shape(InvertedResidual& block, const at::Tensor& x) {
  const Conv2d& first = block.expand ? block.expand : block.depthwise;
  if (!fast_kernels_take(x) || x.dim() != 4 || x.size(1) != first->options.in ||
      !std::ranges::all_of(block_norms(block), &BatchNormImpl::can_fuse)) {
    return std::nullopt;
  }
  const kernels::ConvShape depthwise =
      conv_shape({x.size(0), block.depthwise->options.in, x.size(2), x.size(3)},
                 block.depthwise->weight, block.depthwise->geometry());
  if (!kernels::depthwise_takes(depthwise)) {
    return std::nullopt;
  }
  return kernels::BlockShape{.in = x.size(1),
                             .depthwise = depthwise,
                             .hidden = block.gate->squeeze->options.out,
                             .out = block.project->options.out,
                             .expands = !block.expand.is_empty(),
                             .adds_input = block.adds_input};
}

struct InvertedResidualFunction : torch::autograd::Function<InvertedResidualFunction> {
  /// Places among the inputs. The norms have a weight and a bias each, and the gate's layers too.
  /// The last is absent from a block that does not expand.
  enum Input : std::uint8_t { kX, kNorms, kGate = 7, kDepthwise = 11, kProject, kExpand };

  struct Call {
    kernels::BlockShape shape;
    kernels::Arithmetic arithmetic = current_arithmetic();
    std::array<FastNorm, 3> norms;
    std::optional<kernels::BlockState> state;

    kernels::Block block(at::TensorList inputs) const {
      kernels::Block block{shape, arithmetic, weights(inputs), {}, inputs[kX].data_ptr<float>()};
      for (size_t i = 0; i < norms.size(); ++i) {
        block.norms[i] = kernel_norm(norms[i], inputs[kNorms + 2 * i], inputs[kNorms + 2 * i + 1]);
      }
      return block;
    }

    kernels::BlockWeights weights(at::TensorList tensors) const {
      const auto floats = [&](size_t place) { return floats_or_null(tensors[place]); };
      return {shape.expands ? floats(kExpand) : nullptr,
              floats(kDepthwise),
              floats(kProject),
              {floats(kGate), floats(kGate + 1), floats(kGate + 2), floats(kGate + 3)}};
    }

    at::Tensor empty_result(int64_t channels) const {
      const kernels::ConvShape& conv = shape.depthwise;
      return empty_map({conv.batch, channels, conv.out_height(), conv.out_width()});
    }

    at::Tensor empty_expansion() const {
      return shape.stores_expansion() ? empty_map({shape.in_rows(), shape.wide()}) : at::Tensor();
    }
  };

  static Tensors inputs_of(InvertedResidual& block, const at::Tensor& x) {
    Tensors inputs = {x};
    for (const BatchNormImpl* norm : block_norms(block)) {
      inputs.insert(inputs.end(), {norm->weight, norm->bias});
    }
    for (const Conv2d& conv : {block.gate->squeeze, block.gate->excite}) {
      inputs.insert(inputs.end(), {conv->weight, conv->bias});
    }
    inputs.insert(inputs.end(), {block.depthwise->weight, block.project->weight});
    if (block.expand) {
      inputs.push_back(block.expand->weight);
    }
    std::ranges::transform(inputs, inputs.begin(), as_channels_last);
    return inputs;
  }

  static at::Tensor predict(InvertedResidual& block, Tensors inputs, const Call& call) {
    at::Tensor y = call.empty_result(call.shape.out);
    if constexpr (kernels::kBuilt) {
      const auto [weight, bias] = block.last_norm->folded_into(*block.project);
      inputs[kProject] = weight;
      const auto prepared = [&](Input place) {
        return prepared_pointwise_weight(inputs[place], kernels::Arithmetic::float32);
      };
      const at::Tensor expand = call.shape.expands ? prepared(kExpand) : at::Tensor();
      const at::Tensor project = prepared(kProject);
      const at::Tensor filtered = call.empty_result(call.shape.wide());
      kernels::block_predict(call.block(inputs), {floats_or_null(expand), floats_or_null(project)},
                             bias.data_ptr<float>(), filtered.data_ptr<float>(),
                             y.data_ptr<float>());
    }
    return y;
  }

  static at::Tensor forward(torch::autograd::AutogradContext* context, at::TensorList inputs,
                            Call call) {
    const at::Tensor expanded = call.empty_expansion();
    const at::Tensor filtered = call.empty_result(call.shape.wide());
    const at::Tensor projected = call.empty_result(call.shape.out);
    at::Tensor y = call.empty_result(call.shape.out);
    if constexpr (kernels::kBuilt) {
      call.state = kernels::block_forward(
          call.block(inputs),
          {floats_or_null(expanded), filtered.data_ptr<float>(), projected.data_ptr<float>()},
          y.data_ptr<float>());
    }
    Tensors saved = inputs.vec();
    saved.insert(saved.end(), {expanded, filtered, projected});
    context->save_for_backward(std::move(saved));
    Remembered<Call>::put(context, std::move(call));
    return y;
  }

  static Tensors backward(torch::autograd::AutogradContext* context, const Tensors& incoming) {
    refuse_second_derivative("inverted residual block");
    const Call& call = Remembered<Call>::get(context);
    const Tensors saved = context->get_saved_variables();
    const size_t inputs = saved.size() - 3;
    Tensors gradients(inputs + 1);
    for (size_t place = 0; place < inputs; ++place) {
      const bool written_anyway = place == kX ? !call.shape.stores_expansion() : place < kGate;
      if (written_anyway || context->needs_input_grad(place)) {
        gradients[place] = at::empty_like(saved[place]);
      }
    }
    if constexpr (kernels::kBuilt) {
      at::internal::lazy_init_num_threads();
      const at::Tensor y_grad = as_channels_last(incoming[0]);
      const at::Tensor expanded = call.empty_expansion();
      const at::Tensor filtered = call.empty_result(call.shape.wide());
      const auto of_norms = [&](size_t first) {
        return std::array{floats_or_null(gradients[first]), floats_or_null(gradients[first + 2]),
                          floats_or_null(gradients[first + 4])};
      };
      kernels::block_backward(call.block(saved),
                              {floats_or_null(saved[inputs]), floats_or_null(saved[inputs + 1]),
                               floats_or_null(saved[inputs + 2])},
                              *call.state,
                              {.y = y_grad.data_ptr<float>(),
                               .x = floats_or_null(gradients[kX]),
                               .weights = call.weights(gradients),
                               .norm_weights = of_norms(kNorms),
                               .norm_biases = of_norms(kNorms + 1),
                               .expanded = floats_or_null(expanded),
                               .filtered = filtered.data_ptr<float>()});
    }
    return gradients;
  }
};

at::Tensor fused_block(InvertedResidual& block, const at::Tensor& x,
                       const kernels::BlockShape& shape) {
  at::internal::lazy_init_num_threads();
  const InvertedResidualFunction::Call call{
      .shape = shape,
      .norms = {block.first_norm->fused_norm(shape.in_rows(), Activation::silu),
                block.second_norm->fused_norm(shape.out_rows(), Activation::silu),
                block.last_norm->fused_norm(shape.out_rows(), Activation::none)}};
  const auto inputs = InvertedResidualFunction::inputs_of(block, x);
  const std::array norms = block_norms(block);
  if (!at::GradMode::is_enabled() && std::ranges::none_of(norms, &BatchNormImpl::is_training)) {
    return InvertedResidualFunction::predict(block, inputs, call);
  }
  at::Tensor y = InvertedResidualFunction::apply(at::TensorList(inputs), call);
  for (size_t i = 0; i < norms.size(); ++i) {
    norms[i]->learn(call.norms[i]);
  }
  return y;
}

}  // namespace

at::Tensor inverted_residual(InvertedResidual& block, const at::Tensor& x) {
  if (const std::optional<kernels::BlockShape> shape = fused_block_shape(block, x)) {
    return fused_block(block, x, *shape);
  }
  at::Tensor map =
      block.first_norm->forward(block.expand ? block.expand->forward(x) : x, Activation::silu);
  map = conv_norm(block.depthwise, block.second_norm, map, Activation::silu);
  return conv_norm(block.project, block.last_norm, map * block.gate->gate(map), Activation::none,
                   block.adds_input ? x : at::Tensor());
}

}  // namespace fovea::nn
