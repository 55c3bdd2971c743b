#include "fovea/nn/ops/aten_gradients.h"

#include <ATen/TensorSubclassLikeUtils.h>
#include <torch/csrc/autograd/autograd.h>

#include "fovea/nn/ops/kernel_call.h"

namespace fovea::nn {

bool needs_aten_gradients(const at::Tensor& incoming) {
  return at::GradMode::is_enabled() || at::isTensorSubclassLike(incoming);
}

Tensors aten_gradients(const Tensors& inputs, const at::Tensor& incoming,
                       const std::function<at::Tensor(const Tensors&)>& forward) {
  const bool keeps_graph = at::GradMode::is_enabled();
  const at::AutoGradMode records(true);
  const ReferenceKernels reference;
  // Aliases, so that an input that another was computed from gets only its own part.
  Tensors aliases = inputs;
  Tensors wanted;
  for (at::Tensor& input : aliases) {
    if (wants_gradient(input)) {
      input = wanted.emplace_back(input.alias());
    }
  }
  Tensors gradients(inputs.size());
  if (!wanted.empty()) {
    const Tensors found =
        torch::autograd::grad({forward(aliases)}, wanted, {incoming}, keeps_graph, keeps_graph);
    for (std::size_t place = 0, next = 0; place < inputs.size(); ++place) {
      gradients[place] = wants_gradient(inputs[place]) ? found[next++] : at::Tensor();
    }
  }
  return gradients;
}

at::Tensor through_relu(const at::Tensor& incoming, const at::Tensor& result) {
  return result.defined() ? at::threshold_backward(incoming, result.detach(), 0) : incoming;
}

Tensors aten_conv_gradients(const ConvGradientRequest& request, const at::Tensor& incoming) {
  const at::Tensor scaled = incoming * request.scale;
  Tensors gradients = aten_gradients({request.x, request.weight}, scaled, [&](const Tensors& in) {
    return conv2d(in[0], in[1], {}, request.geometry);
  });
  gradients.push_back(request.for_bias ? scaled.sum({0, 2, 3}) : at::Tensor());
  gradients.push_back(request.for_sample_bias ? scaled.sum({2, 3}) : at::Tensor());
  gradients.push_back(request.for_residual ? incoming : at::Tensor());
  gradients.emplace_back();
  return gradients;
}

}  // namespace fovea::nn
