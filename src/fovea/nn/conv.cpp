#include "fovea/nn/conv.h"

#include <ATen/ATen.h>

#include "fovea/nn/initial_weights.h"
#include "fovea/nn/ops/conv/conv_function.h"
#include "fovea/nn/ops/conv/grouped_conv.h"
#include "fovea/nn/ops/conv/pointwise_function.h"

namespace fovea::nn {

at::Tensor conv2d(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias,
                  const ConvGeometry& geometry, const Epilogue& epilogue) {
  if (pointwise_kernels_take(x, weight, bias, geometry, epilogue)) {
    return pointwise_conv(x, weight, bias, geometry, epilogue);
  }
  if (conv_kernels_take(x, weight, bias, geometry, epilogue)) {
    return conv2d_with_kernels(x, weight, bias, geometry, epilogue);
  }
  at::Tensor y = grouped_conv2d_with_kernels(x, weight, bias, geometry);
  if (!y.defined()) {
    const int64_t end = geometry.end_padding;
    const at::Tensor padded = end != 0 ? at::constant_pad_nd(x, {0, end, 0, end}) : x;
    y = at::conv2d(padded.contiguous(at::MemoryFormat::ChannelsLast), weight, bias, geometry.stride,
                   geometry.padding, 1, geometry.groups);
  }
  if (epilogue.sample_bias.defined()) {
    y = y + epilogue.sample_bias.unsqueeze(2).unsqueeze(3);
  }
  if (epilogue.residual.defined()) {
    y = at::add(epilogue.residual, y, epilogue.scale);
  } else if (epilogue.scale != 1) {
    y = y * epilogue.scale;
  }
  y = y.contiguous(at::MemoryFormat::ChannelsLast);
  return epilogue.relu ? y.relu_() : y;
}

Conv2dImpl::Conv2dImpl(const Conv2dOptions& layer_options) : options(layer_options) {
  const int64_t in = options.in / options.groups;
  const int64_t fan_in = in * options.kernel * options.kernel;
  weight = register_parameter(
      "weight", initial_weights({options.out, in, options.kernel, options.kernel}, fan_in,
                                at::MemoryFormat::ChannelsLast));
  if (options.bias) {
    bias = register_parameter("bias", initial_weights({options.out}, fan_in));
  }
}

Conv2dImpl::Conv2dImpl(const at::Tensor& borrowed_weight, at::Tensor borrowed_bias,
                       const ConvGeometry& layout)
    : options{borrowed_weight.size(1) * layout.groups,
              borrowed_weight.size(0),
              borrowed_weight.size(2),
              layout.stride,
              layout.padding,
              layout.groups,
              borrowed_bias.defined(),
              layout.end_padding},
      weight(borrowed_weight),
      bias(std::move(borrowed_bias)) {}

at::Tensor Conv2dImpl::forward(const at::Tensor& x, const Epilogue& epilogue) const {
  return conv2d(x, weight, bias, geometry(), epilogue);
}

}  // namespace fovea::nn
