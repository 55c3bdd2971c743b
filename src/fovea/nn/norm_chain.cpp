#include "fovea/nn/norm_chain.h"

#include <span>

#include "fovea/kernels/instruction_set.h"
#include "fovea/nn/ops/conv/pointwise_function.h"
#include "fovea/nn/ops/norm/fast_chain.h"
#include "fovea/nn/ops/norm/fast_norm.h"

namespace fovea::nn {
namespace {

bool is_predicting(const ChainLayer& layer) {
  return !layer.norm->is_training() && !at::GradMode::is_enabled();
}

/// How many of the first layers fast_chain() should take. It gains nothing on a norm alone.
[[maybe_unused]] size_t fusable_layers(const at::Tensor& map, std::span<const ChainLayer> layers) {
  if (!fast_kernels_take(map) || map.dim() != 4) {
    return 0;
  }
  std::vector<int64_t> sizes = map.sizes().vec();
  size_t count = 0;
  for (const ChainLayer& layer : layers) {
    if (const Conv2d& conv = layer.conv) {
      const int64_t stride = conv->options.stride;
      if (!is_pointwise(conv->weight, conv->geometry()) || !fast_kernels_take(conv->weight) ||
          conv->bias.defined() || conv->weight.size(1) != sizes[1] || stride < 1 ||
          (count > 0 && stride > 1)) {
        break;
      }
      sizes = {sizes[0], conv->weight.size(0), (sizes[2] - 1) / stride + 1,
               (sizes[3] - 1) / stride + 1};
    } else if (count > 0) {
      break;
    }
    const bool residual_fits = !layer.residual.defined() || (is_relu_or_none(layer.activation) &&
                                                             fast_kernels_take(layer.residual) &&
                                                             layer.residual.sizes() == sizes);
    if (is_predicting(layer) || !layer.norm->can_fuse() || layer.norm->weight.size(0) != sizes[1] ||
        !residual_fits) {
      break;
    }
    ++count;
  }
  return count == 1 && !layers.front().conv ? 0 : count;
}

/// Applies as many of the first layers as go together, and gives a result for each.
std::vector<at::Tensor> apply_some(const at::Tensor& map, std::span<ChainLayer> layers) {
  ChainLayer& first = layers.front();
  if (first.conv && is_predicting(first) && is_relu_or_none(first.activation) &&
      fast_kernels_take(map)) {
    const auto [weight, bias] = first.norm->folded_into(*first.conv);
    return {conv2d(map, weight, bias, first.conv->geometry(),
                   {.relu = first.activation == Activation::relu, .residual = first.residual})};
  }
  if constexpr (kernels::kBuilt) {
    if (const size_t count = fusable_layers(map, layers); count > 0) {
      return fast_chain(map, layers.first(count));
    }
  }
  if (first.conv) {
    const at::Tensor raw = first.conv->forward(map);
    first.conv = nullptr;
    return apply_some(raw, layers);
  }
  return {first.norm->forward(map, first.activation, first.residual)};
}

}  // namespace

std::vector<at::Tensor> norm_chain(const at::Tensor& input, std::vector<ChainLayer> layers) {
  std::vector<at::Tensor> results;
  at::Tensor map = input;
  for (std::span<ChainLayer> rest = layers; !rest.empty();) {
    for (const at::Tensor& result : apply_some(map, rest)) {
      if (rest.front().residual.defined() || rest.size() == 1) {
        results.push_back(result);
      }
      map = result;
      rest = rest.subspan(1);
    }
  }
  return results;
}

at::Tensor conv_norm(const Conv2d& conv, BatchNorm& norm, const at::Tensor& input,
                     Activation activation, const at::Tensor& residual) {
  return norm_chain(input, {{conv, norm, activation, residual}}).back();
}

}  // namespace fovea::nn
