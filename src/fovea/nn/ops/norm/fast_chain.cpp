#include "fovea/nn/ops/norm/fast_chain.h"

#include <ATen/Parallel.h>

#include "fovea/kernels/instruction_set.h"
#include "fovea/kernels/pointwise/chain.h"
#include "fovea/nn/ops/aten_gradients.h"
#include "fovea/nn/ops/conv/pointwise_function.h"
#include "fovea/nn/ops/kernel_call.h"
#include "fovea/nn/ops/norm/fast_norm.h"

namespace fovea::nn {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

/// Its inputs are x, and then for each link: the convolution's weight if it has one, the norm's
/// weight and bias, and the residual if it has one.
struct ChainFunction : torch::autograd::Function<ChainFunction> {
  struct Link {
    FastNorm norm;
    bool has_conv = false;
    bool has_residual = false;
    bool has_result = false;
  };

  struct Call {
    std::vector<Link> links;
    kernels::Arithmetic arithmetic = current_arithmetic();
  };

  /// What is saved of each link, after x. Those that it lacks are undefined.
  enum Saved : uint8_t { kWeight, kNormWeight, kNormBias, kRaw, kResult, kSavedCount };

  static const at::Tensor* saved_of(const variable_list& saved, size_t link) {
    return &saved[1 + link * kSavedCount];
  }

  static std::vector<kernels::ChainLink> kernel_links(const Call& call,
                                                      const variable_list& saved) {
    std::vector<kernels::ChainLink> links;
    for (const Link& link : call.links) {
      const at::Tensor* own = saved_of(saved, links.size());
      links.push_back({.weight = floats_or_null(own[kWeight]),
                       .norm = kernel_norm(link.norm, own[kNormWeight], own[kNormBias]),
                       .mean = link.norm.mean.data_ptr<float>(),
                       .variance = link.norm.variance.data_ptr<float>(),
                       .raw = floats_or_null(link.has_conv ? own[kRaw] : saved[0]),
                       .y = floats_or_null(own[kResult]),
                       .has_residual = link.has_residual});
    }
    return links;
  }

  static at::Tensor empty_like_map(const at::Tensor& x, int64_t channels) {
    return empty_map({x.size(0), channels, x.size(2), x.size(3)});
  }

  static variable_list forward(AutogradContext* context, at::TensorList inputs, const Call& call) {
    const at::Tensor& x = inputs[0];
    const at::Tensor* next = &inputs[1];
    variable_list saved = {x};
    variable_list results;
    std::vector<const float*> residuals;
    for (const Link& link : call.links) {
      const int64_t channels = link.norm.shape.channels;
      saved.push_back(link.has_conv ? *next++ : at::Tensor());
      saved.push_back(*next++);
      saved.push_back(*next++);
      saved.push_back(link.has_conv ? empty_like_map(x, channels) : at::Tensor());
      saved.push_back(link.has_result ? results.emplace_back(empty_like_map(x, channels))
                                      : at::Tensor());
      residuals.push_back(link.has_residual ? floats_or_null(*next++) : nullptr);
    }
    std::vector<kernels::ChainLink> links = kernel_links(call, saved);
    for (size_t index = 0; index < links.size(); ++index) {
      links[index].residual = residuals[index];
    }
    if constexpr (kernels::kBuilt) {
      at::internal::lazy_init_num_threads();
      kernels::chain_forward({floats_or_null(x), x.size(1), call.arithmetic, links});
    }
    if (!last_reads_mask(call)) {
      // The caller may then change it in place.
      saved.back().reset();
    }
    context->save_for_backward(saved);
    Remembered<Call>::put(context, call);
    return results;
  }

  static bool last_reads_mask(const Call& call) {
    return call.links.back().has_residual && call.links.back().norm.activation != Activation::none;
  }

  /// The links from `first` to `last`, of which only that has a result. `in` are their input and
  /// parameters.
  static at::Tensor run_through_aten(const Call& call, size_t first, size_t last,
                                     const Tensors& in) {
    auto next = in.begin();
    at::Tensor map = *next++;
    for (const Link& link : std::span(call.links).subspan(first, last + 1 - first)) {
      map = link.has_conv ? at::conv2d(map, *next++) : map;
      map = activate(aten_norm(link.norm, map, next[0], next[1]),
                     link.has_residual ? Activation::none : link.norm.activation);
      next += 2;
    }
    return map;
  }

  /// From one saved result to the next, as the residuals are not saved.
  static Tensors backward_through_aten(const Call& call, const Tensors& saved, Tensors incoming) {
    Tensors gradients(1);
    at::Tensor carried;
    for (size_t end = call.links.size(), first = 0; end > 0; end = first) {
      first = end - 1;
      while (first > 0 && !call.links[first - 1].has_result) {
        --first;
      }
      const Link& last = call.links[end - 1];
      at::Tensor dy = carried.defined() ? carried + incoming.back() : incoming.back();
      incoming.pop_back();
      if (last.has_residual) {
        dy = last.norm.activation == Activation::none
                 ? dy
                 : through_relu(dy, saved_of(saved, end - 1)[kResult]);
        gradients.insert(gradients.begin(), dy);
      }
      Tensors inputs = {first == 0 ? saved[0] : saved_of(saved, first - 1)[kResult]};
      for (size_t link = first; link < end; ++link) {
        const at::Tensor* own = saved_of(saved, link);
        inputs.insert(inputs.end(), own + (call.links[link].has_conv ? kWeight : kNormWeight),
                      own + kRaw);
      }
      const Tensors found = aten_gradients(inputs, dy, [&](const Tensors& in) {
        return run_through_aten(call, first, end - 1, in);
      });
      gradients.insert(gradients.begin(), found.begin() + 1, found.end());
      carried = found.front();
    }
    gradients.insert(gradients.begin(), carried);
    return gradients;
  }

  static variable_list backward(AutogradContext* context, const variable_list& incoming) {
    const Call& call = Remembered<Call>::get(context);
    const variable_list saved = context->get_saved_variables();
    if (std::ranges::any_of(incoming, needs_aten_gradients)) {
      return backward_through_aten(call, saved, incoming);
    }
    const at::Tensor& x = saved[0];
    variable_list gradients = {context->needs_input_grad(0) ? empty_map(x.sizes()) : at::Tensor()};
    variable_list alive;
    std::vector<kernels::LinkGradients> arrays;
    auto next = incoming.begin();
    for (const Link& link : call.links) {
      const at::Tensor* own = saved_of(saved, arrays.size());
      at::Tensor g;
      if (!link.has_conv && !link.has_residual && gradients[0].defined()) {
        g = gradients[0];
      } else if (&link != &call.links.back() || last_reads_mask(call)) {
        g = link.has_result ? map_in_place_of(*next) : empty_like_map(x, link.norm.shape.channels);
      }
      const at::Tensor dy = link.has_result ? as_channels_last(*next++) : at::Tensor();
      kernels::LinkGradients array = {.y = floats_or_null(dy), .g = floats_or_null(g)};
      if (link.has_conv) {
        const bool wanted = context->needs_input_grad(gradients.size());
        gradients.push_back(wanted ? empty_gradient(own[kWeight]) : at::Tensor());
        array.weight = floats_or_null(gradients.back());
      }
      array.norm_weight = floats_or_null(gradients.emplace_back(at::empty_like(own[kNormWeight])));
      array.norm_bias = floats_or_null(gradients.emplace_back(at::empty_like(own[kNormBias])));
      if (link.has_residual) {
        gradients.push_back(g.defined() ? g : dy);
      }
      arrays.push_back(array);
      alive.insert(alive.end(), {dy, g});
    }
    if constexpr (kernels::kBuilt) {
      at::internal::lazy_init_num_threads();
      const std::vector<kernels::ChainLink> links = kernel_links(call, saved);
      kernels::chain_backward({floats_or_null(x), x.size(1), call.arithmetic, links}, arrays,
                              floats_or_null(gradients[0]));
    }
    gradients.emplace_back();
    return gradients;
  }
};

}  // namespace

std::vector<at::Tensor> fast_chain(const at::Tensor& input, std::span<ChainLayer> layers) {
  const Conv2d& first = layers.front().conv;
  variable_list inputs = {strided_pixels(input, first ? first->options.stride : 1)};
  const int64_t rows = inputs[0].numel() / input.size(1);
  ChainFunction::Call call;
  for (const ChainLayer& layer : layers) {
    if (layer.conv) {
      inputs.push_back(layer.conv->weight.contiguous());
    }
    inputs.insert(inputs.end(), {layer.norm->weight, layer.norm->bias});
    if (layer.residual.defined()) {
      inputs.push_back(as_channels_last(layer.residual));
    }
    call.links.push_back({.norm = layer.norm->fused_norm(rows, layer.activation),
                          .has_conv = !layer.conv.is_empty(),
                          .has_residual = layer.residual.defined(),
                          .has_result = layer.residual.defined() || &layer == &layers.back()});
  }
  const variable_list outputs = ChainFunction::apply(at::TensorList(inputs), call);
  std::vector<at::Tensor> results;
  auto next = outputs.begin();
  for (const ChainFunction::Link& link : call.links) {
    layers[results.size()].norm->learn(link.norm);
    results.push_back(link.has_result ? *next++ : at::Tensor());
  }
  return results;
}

}  // namespace fovea::nn
