#include "fovea/nn/ops/conv/volume_function.h"

#include <ATen/Parallel.h>

#include <optional>
#include <vector>

#include "fovea/kernels/conv/convolution.h"
#include "fovea/kernels/conv/volume/volume.h"
#include "fovea/kernels/instruction_set.h"
#include "fovea/nn/ops/aten_gradients.h"
#include "fovea/nn/ops/kernel_call.h"
#include "fovea/nn/ops/kernel_choice.h"

namespace fovea::nn {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

/// A transposed convolution is the input gradient of an ordinary one, whose shape this gives.
kernels::VolumeShape volume_shape(const VolumeConv& conv) {
  const int64_t axes = conv.x.dim() - 2;
  const auto side = [&](int64_t axis) {
    const int64_t size = conv.x.size(axis + 2);
    return conv.transposed ? (size - 1) * conv.stride[axis] + conv.weight.size(axis + 2) -
                                 2 * conv.padding[axis] +
                                 (conv.output_padding.empty() ? 0 : conv.output_padding[axis])
                           : size;
  };
  kernels::VolumeShape shape = {{.batch = conv.x.size(0),
                                 .height = side(axes - 2),
                                 .width = side(axes - 1),
                                 .in = conv.weight.size(1),
                                 .out = conv.weight.size(0),
                                 .kernel = conv.weight.size(-1),
                                 .stride = conv.stride.back(),
                                 .padding = conv.padding.back(),
                                 .more_in = conv.more.defined() ? conv.more.size(1) : 0}};
  if (axes == 3) {
    shape = {shape.plane, side(0), conv.weight.size(2), conv.stride[0], conv.padding[0]};
  }
  return shape;
}

struct VolumeCall {
  kernels::VolumeShape shape;
  int64_t dimensions;
  bool transposed;
  kernels::Arithmetic arithmetic;
  WantedGradients wanted;
  std::vector<int64_t> stride;
  std::vector<int64_t> padding;
  std::vector<int64_t> output_padding;

  /// Without its bias.
  VolumeConv layer(const at::Tensor& x, const at::Tensor& more, const at::Tensor& weight) const {
    return {x, more, weight, {}, stride, padding, transposed, output_padding};
  }

  at::Tensor empty(int64_t channels, int64_t depth, int64_t height, int64_t width) const {
    return dimensions == 5 ? empty_map({shape.plane.batch, channels, depth, height, width})
                           : empty_map({shape.plane.batch, channels, height, width});
  }
  at::Tensor empty_input(int64_t channels) const {
    return empty(channels, shape.depth, shape.plane.height, shape.plane.width);
  }
  at::Tensor empty_output() const {
    return empty(shape.plane.out, shape.out_depth(), shape.plane.out_height(),
                 shape.plane.out_width());
  }

  /// Calls `pass`, one of the two in volume.h.
  template <typename Pass>
  void run(void (*kernel)(const kernels::ConvSteps&, const Pass&, const kernels::TakeFloats&),
           const Pass& pass) const {
    at::internal::lazy_init_num_threads();
    std::vector<at::Tensor> scratch;
    kernel(kernels::conv_steps(arithmetic), pass, [&](int64_t floats) {
      return scratch.emplace_back(at::empty({floats}, at::kFloat)).data_ptr<float>();
    });
  }
};

VolumeCall volume_call(const VolumeConv& conv, WantedGradients wanted) {
  return {volume_shape(conv),
          conv.x.dim(),
          conv.transposed,
          current_arithmetic(),
          wanted,
          conv.stride.vec(),
          conv.padding.vec(),
          conv.output_padding.vec()};
}

/// x, `more` and the weight are channels last.
Tensors kernel_volume_gradients(const VolumeCall& call, const at::Tensor& x, const at::Tensor& more,
                                const at::Tensor& weight, const at::Tensor& incoming) {
  const at::Tensor y_grad = as_channels_last(incoming);
  const at::Tensor x_grad = call.wanted.inputs ? empty_gradient(x) : at::Tensor();
  const at::Tensor more_grad =
      call.wanted.inputs && more.defined() ? empty_gradient(more) : at::Tensor();
  const at::Tensor weight_grad = call.wanted.weight ? empty_gradient(weight) : at::Tensor();
  if (!call.transposed) {
    call.run(kernels::volume_backward, {.shape = call.shape,
                                        .x = floats_or_null(x),
                                        .more = floats_or_null(more),
                                        .weight = floats_or_null(weight),
                                        .y_grad = floats_or_null(y_grad),
                                        .x_grad = floats_or_null(x_grad),
                                        .more_grad = floats_or_null(more_grad),
                                        .weight_grad = floats_or_null(weight_grad)});
  } else {
    call.run(kernels::volume_backward, {.shape = call.shape,
                                        .x = floats_or_null(y_grad),
                                        .y_grad = floats_or_null(x),
                                        .weight_grad = floats_or_null(weight_grad)});
    if (call.wanted.inputs) {
      call.run(kernels::volume_forward, {.shape = call.shape,
                                         .x = floats_or_null(y_grad),
                                         .weight = floats_or_null(weight),
                                         .y = floats_or_null(x_grad)});
    }
  }
  at::Tensor bias_grad;
  if (call.wanted.bias) {
    const int64_t channels = y_grad.size(1);
    bias_grad = at::empty({channels}, at::kFloat);
    kernels::sum_rows(floats_or_null(y_grad), y_grad.numel() / channels, channels,
                      floats_or_null(bias_grad));
  }
  return {x_grad, more_grad, weight_grad, bias_grad};
}

Tensors aten_volume_gradients(VolumeConv conv, const at::Tensor& incoming, bool for_bias) {
  Tensors gradients =
      aten_gradients({conv.x, conv.more, conv.weight}, incoming, [&](const Tensors& in) {
        std::tie(conv.x, conv.more, conv.weight) = std::tie(in[0], in[1], in[2]);
        return volume_conv(conv);
      });
  gradients.push_back(for_bias ? incoming.transpose(0, 1).reshape({incoming.size(1), -1}).sum(1)
                               : at::Tensor());
  return gradients;
}

struct VolumeFunction : torch::autograd::Function<VolumeFunction> {
  /// All are channels last.
  static at::Tensor forward(AutogradContext* context, const at::Tensor& x,
                            const std::optional<at::Tensor>& more, const at::Tensor& weight,
                            const std::optional<at::Tensor>& bias, const VolumeCall& call) {
    at::Tensor y = call.transposed ? call.empty_input(call.shape.plane.in) : call.empty_output();
    const float* shift = floats_if_given(bias);
    if (call.transposed) {
      call.run(kernels::volume_backward, {.shape = call.shape,
                                          .weight = floats_or_null(weight),
                                          .y_grad = floats_or_null(x),
                                          .x_grad = floats_or_null(y),
                                          .x_grad_bias = shift});
    } else {
      call.run(kernels::volume_forward, {call.shape, floats_or_null(x), floats_if_given(more),
                                         floats_or_null(weight), shift, floats_or_null(y)});
    }
    context->save_for_backward({x, more.value_or(at::Tensor()), weight});
    Remembered<VolumeCall>::put(context, call);
    return y;
  }

  static variable_list backward(AutogradContext* context, const variable_list& incoming) {
    const VolumeCall& call = Remembered<VolumeCall>::get(context);
    const variable_list saved = context->get_saved_variables();
    const auto& [x, more, weight] = std::tie(saved[0], saved[1], saved[2]);
    Tensors gradients =
        needs_aten_gradients(incoming[0])
            ? aten_volume_gradients(call.layer(x, more, weight), incoming[0], call.wanted.bias)
            : kernel_volume_gradients(call, x, more, weight, incoming[0]);
    gradients.emplace_back();
    return gradients;
  }
};

/// Whether x, `more`, weight and bias fit together. If not, ATen has the messages.
bool sizes_agree(const VolumeConv& conv) {
  int64_t channels = conv.x.size(1);
  if (conv.more.defined()) {
    if (!fast_kernels_take(conv.more) || conv.more.dim() != conv.x.dim() ||
        conv.more.size(0) != conv.x.size(0) ||
        conv.more.sizes().slice(2) != conv.x.sizes().slice(2)) {
      return false;
    }
    channels += conv.more.size(1);
  }
  const int64_t out = conv.weight.size(conv.transposed ? 1 : 0);
  return channels == conv.weight.size(conv.transposed ? 0 : 1) && absent_or_sized(conv.bias, {out});
}

}  // namespace

bool volume_kernels_take(const VolumeConv& conv) {
  const int64_t axes = conv.x.dim() - 2;
  if (!fast_kernels_take(conv.x) || !fast_kernels_take(conv.weight) || (axes != 2 && axes != 3) ||
      conv.weight.dim() != conv.x.dim() || std::ssize(conv.stride) != axes ||
      std::ssize(conv.padding) != axes || !sizes_agree(conv)) {
    return false;
  }
  if (!conv.output_padding.empty() &&
      !std::ranges::equal(conv.output_padding, conv.stride, [](int64_t extra, int64_t stride) {
        return extra >= 0 && extra < stride;
      })) {
    return false;
  }
  const kernels::VolumeShape shape = volume_shape(conv);
  const kernels::ConvShape& plane = shape.plane;
  return conv.weight.size(-2) == plane.kernel && conv.stride[axes - 2] == plane.stride &&
         conv.padding[axes - 2] == plane.padding && std::min(plane.stride, shape.stride) > 0 &&
         std::min(plane.padding, shape.padding) >= 0 && shape.padding < shape.kernel &&
         shape.kernel <= kernels::kLargestDepthKernel &&
         std::min({plane.height, plane.width, shape.depth}) > 0 &&
         std::min(plane.height, plane.width) + 2 * plane.padding >= plane.kernel &&
         shape.depth + 2 * shape.padding >= shape.kernel;
}

at::Tensor volume_conv(const VolumeConv& conv) {
  if constexpr (kernels::kBuilt) {
    if (volume_kernels_take(conv)) {
      const VolumeCall call =
          volume_call(conv, {wants_gradient(conv.x) || wants_gradient(conv.more),
                             wants_gradient(conv.weight), wants_gradient(conv.bias)});
      return VolumeFunction::apply(as_channels_last(conv.x), in_kernel_order(conv.more),
                                   as_channels_last(conv.weight), in_kernel_order(conv.bias), call);
    }
  }
  const at::Tensor x = conv.more.defined() ? at::cat({conv.x, conv.more}, 1) : conv.x;
  const std::vector<int64_t> none(conv.stride.size(), 0);
  return as_channels_last(at::convolution(
      as_channels_last(x), conv.weight, conv.bias, conv.stride, conv.padding, 1, conv.transposed,
      conv.output_padding.empty() ? none : conv.output_padding.vec(), 1));
}

Tensors volume_conv_gradients(const VolumeConv& conv, const at::Tensor& y_grad,
                              WantedGradients wanted) {
  if constexpr (kernels::kBuilt) {
    if (volume_kernels_take(conv)) {
      return kernel_volume_gradients(volume_call(conv, wanted), as_channels_last(conv.x),
                                     in_kernel_order(conv.more).value_or(at::Tensor()),
                                     as_channels_last(conv.weight), y_grad);
    }
  }
  TORCH_CHECK(!conv.more.defined(), "ATen has no convolution of two inputs");
  const std::vector<int64_t> none(conv.stride.size(), 0);
  const auto [x_grad, weight_grad, bias_grad] = at::convolution_backward(
      y_grad, conv.x, conv.weight, y_grad.sizes().slice(1, 1), conv.stride, conv.padding, 1,
      conv.transposed, conv.output_padding.empty() ? none : conv.output_padding.vec(), 1,
      {wanted.inputs, wanted.weight, wanted.bias});
  return {x_grad, {}, weight_grad, bias_grad};
}

}  // namespace fovea::nn
