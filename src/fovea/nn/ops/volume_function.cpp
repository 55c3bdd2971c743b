#include "fovea/nn/ops/volume_function.h"

#include <ATen/Parallel.h>

#include <optional>
#include <vector>

#include "fovea/kernels/conv/convolution.h"
#include "fovea/kernels/conv/volume/volume.h"
#include "fovea/kernels/instruction_set.h"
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
                                 2 * conv.padding[axis]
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
  // Which gradients are wanted.
  bool for_inputs;
  bool for_weight;
  bool for_bias;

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
    refuse_second_derivative("convolution");
    const VolumeCall& call = Remembered<VolumeCall>::get(context);
    const variable_list saved = context->get_saved_variables();
    const auto& [x, more, weight] = std::tie(saved[0], saved[1], saved[2]);
    const at::Tensor y_grad = as_channels_last(incoming[0]);
    const at::Tensor x_grad = call.for_inputs ? empty_gradient(x) : at::Tensor();
    const at::Tensor more_grad =
        call.for_inputs && more.defined() ? empty_gradient(more) : at::Tensor();
    const at::Tensor weight_grad = call.for_weight ? empty_gradient(weight) : at::Tensor();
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
      if (call.for_inputs) {
        call.run(kernels::volume_forward, {.shape = call.shape,
                                           .x = floats_or_null(y_grad),
                                           .weight = floats_or_null(weight),
                                           .y = floats_or_null(x_grad)});
      }
    }
    at::Tensor bias_grad;
    if (call.for_bias) {
      const int64_t channels = y_grad.size(1);
      bias_grad = at::empty({channels}, at::kFloat);
      kernels::sum_rows(floats_or_null(y_grad), y_grad.numel() / channels, channels,
                        floats_or_null(bias_grad));
    }
    return {x_grad, more_grad, weight_grad, bias_grad, {}};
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
      const VolumeCall call = {.shape = volume_shape(conv),
                               .dimensions = conv.x.dim(),
                               .transposed = conv.transposed,
                               .arithmetic = current_arithmetic(),
                               .for_inputs = wants_gradient(conv.x) || wants_gradient(conv.more),
                               .for_weight = wants_gradient(conv.weight),
                               .for_bias = wants_gradient(conv.bias)};
      return VolumeFunction::apply(as_channels_last(conv.x), in_kernel_order(conv.more),
                                   as_channels_last(conv.weight), in_kernel_order(conv.bias), call);
    }
  }
  const at::Tensor x = conv.more.defined() ? at::cat({conv.x, conv.more}, 1) : conv.x;
  return as_channels_last(at::convolution(as_channels_last(x), conv.weight, conv.bias, conv.stride,
                                          conv.padding, 1, conv.transposed, 0, 1));
}

}  // namespace fovea::nn
