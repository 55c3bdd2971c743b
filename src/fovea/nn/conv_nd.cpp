#include "fovea/nn/conv_nd.h"

#include <ATen/ATen.h>

#include <utility>

#include "fovea/nn/initial_weights.h"
#include "fovea/nn/ops/conv/volume_function.h"
#include "fovea/nn/ops/kernel_call.h"

namespace fovea::nn {
namespace {

/// Weight and bias, drawn as PyTorch draws them: by the size of the weight's first slice.
std::pair<at::Tensor, at::Tensor> register_conv_parameters(torch::nn::Module& layer,
                                                           const ConvNdOptions& options,
                                                           PerAxis sizes) {
  sizes.insert(sizes.end(), options.kernel.begin(), options.kernel.end());
  const int64_t fan_in = c10::multiply_integers(at::IntArrayRef(sizes).slice(1));
  // A copy, as registering the bias moves the tensor that the result refers to.
  at::Tensor registered = layer.register_parameter(
      "weight", initial_weights(sizes, fan_in, channels_last_format(std::ssize(sizes))));
  return {std::move(registered),
          options.bias ? layer.register_parameter("bias", initial_weights({options.out}, fan_in))
                       : at::Tensor()};
}

PerAxis halves_of(PerAxis sides) {
  for (int64_t& side : sides) {
    side /= 2;
  }
  return sides;
}

}  // namespace

ConvNdImpl::ConvNdImpl(ConvNdOptions layer_options) : options(std::move(layer_options)) {
  std::tie(weight, bias) = register_conv_parameters(*this, options, {options.out, options.in});
}

at::Tensor ConvNdImpl::forward(const at::Tensor& x, const at::Tensor& more) const {
  return volume_conv({x, more, weight, bias, options.stride, halves_of(options.kernel)});
}

at::Tensor ConvNdImpl::forward_without_bias(const at::Tensor& x, const at::Tensor& more) const {
  return volume_conv({x, more, weight, {}, options.stride, halves_of(options.kernel)});
}

ConvTransposeImpl::ConvTransposeImpl(ConvNdOptions layer_options)
    : options(std::move(layer_options)) {
  std::tie(weight, bias) = register_conv_parameters(*this, options, {options.in, options.out});
}

at::Tensor ConvTransposeImpl::forward(const at::Tensor& x) const {
  return volume_conv(
      {x, {}, weight, bias, options.stride, PerAxis(options.stride.size(), 0), true});
}

}  // namespace fovea::nn
