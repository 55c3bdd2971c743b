#include "fovea/nn/ops/spatial/fast_spatial.h"

#include <utility>

#include "fovea/kernels/instruction_set.h"
#include "fovea/nn/ops/aten_gradients.h"
#include "fovea/nn/ops/kernel_call.h"

namespace fovea::nn {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

std::int64_t pooled_size(std::int64_t size, const PoolWindow& window) {
  const std::int64_t room =
      size + 2 * window.padding - window.size + (window.ceil_mode ? window.stride - 1 : 0);
  if (room < 0) {
    return 0;
  }
  const std::int64_t steps = room / window.stride;
  const bool last_starts_inside = steps * window.stride < size + window.padding;
  return last_starts_inside ? steps + 1 : steps;
}

struct MaxPoolFunction : torch::autograd::Function<MaxPoolFunction> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& x,
                            const kernels::PoolShape& shape) {
    at::Tensor y = empty_map({shape.images, shape.channels, shape.out_height, shape.out_width});
    const at::Tensor choices = empty_map(y.sizes(), at::kByte);
    kernels::max_pool_forward(shape, x.data_ptr<float>(), nullptr, y.data_ptr<float>(),
                              choices.data_ptr<uint8_t>());
    context->save_for_backward({choices});
    Remembered<kernels::PoolShape>::put(context, shape);
    return y;
  }

  static variable_list backward(AutogradContext* context, const variable_list& incoming) {
    const kernels::PoolShape& shape = Remembered<kernels::PoolShape>::get(context);
    const at::Tensor choices = context->get_saved_variables()[0];
    if (needs_aten_gradients(incoming[0])) {
      return {unpooled(incoming[0], choices, shape), {}};
    }
    const at::Tensor dy = as_channels_last(incoming[0]);
    const at::Tensor dx = empty_map({shape.images, shape.channels, shape.height, shape.width});
    kernels::max_pool_backward(shape, dy.data_ptr<float>(), choices.data_ptr<uint8_t>(),
                               dx.data_ptr<float>());
    return {dx, {}};
  }
};

at::Tensor dense_matrix(const kernels::ResampleAxis& axis) {
  std::vector<float> weights(axis.taps.size() * axis.sources);
  for (std::size_t row = 0; row < axis.taps.size(); ++row) {
    for (const auto& [source, weight] : axis.taps[row]) {
      weights[(row * axis.sources) + source] += weight;
    }
  }
  return at::tensor(weights).view({-1, axis.sources});
}

struct ResampleFunction : torch::autograd::Function<ResampleFunction> {
  struct Axes {
    kernels::ResampleAxis down;
    kernels::ResampleAxis across;
  };

  static at::Tensor run(const at::Tensor& input, const Axes& axes) {
    const at::Tensor x = as_channels_last(input);
    at::Tensor y =
        empty_map({x.size(0), x.size(1), std::ssize(axes.down.taps), std::ssize(axes.across.taps)});
    kernels::resample(axes.down, axes.across, x.size(0), x.size(1), x.data_ptr<float>(),
                      y.data_ptr<float>());
    return y;
  }

  static at::Tensor forward(AutogradContext* context, const at::Tensor& x, const Axes& axes) {
    Remembered<Axes>::put(context, axes);
    return run(x, axes);
  }

  static variable_list backward(AutogradContext* context, const variable_list& incoming) {
    const auto& [down, across] = Remembered<Axes>::get(context);
    if (needs_aten_gradients(incoming[0])) {
      return {dense_matrix(down).t().matmul(incoming[0]).matmul(dense_matrix(across)), {}};
    }
    return {run(incoming[0], {kernels::transposed_axis(down), kernels::transposed_axis(across)}),
            {}};
  }
};

}  // namespace

std::optional<kernels::PoolShape> fast_pool_shape(const at::Tensor& x, const PoolWindow& window) {
  if (x.dim() != 4 || window.size < 1 || window.size > kernels::kLargestPoolWindow ||
      window.stride < 1 || window.padding < 0 || window.padding > window.size / 2) {
    return std::nullopt;
  }
  const kernels::PoolShape shape{.images = x.size(0),
                                 .height = x.size(2),
                                 .width = x.size(3),
                                 .channels = x.size(1),
                                 .out_height = pooled_size(x.size(2), window),
                                 .out_width = pooled_size(x.size(3), window),
                                 .window = window.size,
                                 .stride = window.stride,
                                 .padding = window.padding};
  if (shape.out_height == 0 || shape.out_width == 0) {
    return std::nullopt;
  }
  return shape;
}

at::Tensor fast_max_pool(const at::Tensor& x, const kernels::PoolShape& shape) {
  if constexpr (kernels::kBuilt) {
    return MaxPoolFunction::apply(as_channels_last(x), shape);
  }
  return {};
}

at::Tensor fast_resample(const at::Tensor& x, kernels::ResampleAxis down,
                         kernels::ResampleAxis across) {
  if constexpr (kernels::kBuilt) {
    return ResampleFunction::apply(x, ResampleFunction::Axes{std::move(down), std::move(across)});
  }
  return {};
}

at::Tensor fast_resample(const at::Tensor& x, kernels::ResampleAxis deep,
                         kernels::ResampleAxis down, kernels::ResampleAxis across) {
  if constexpr (kernels::kBuilt) {
    const at::Tensor planes = images_as_slices(
        fast_resample(slices_as_images(x), std::move(down), std::move(across)), x.size(0));
    const std::int64_t pixels = planes.size(3) * planes.size(4);
    return fast_resample(planes.flatten(3), std::move(deep), kernels::strided_axis(pixels, 1))
        .unflatten(3, planes.sizes().slice(3));
  }
  return {};
}

at::Tensor unpooled(const at::Tensor& incoming, const at::Tensor& choices,
                    const kernels::PoolShape& shape) {
  const auto starts = [&](std::int64_t count) {
    return (at::arange(count, at::kLong) * shape.stride) - shape.padding;
  };
  const at::Tensor within = choices.to(at::kLong);
  const at::Tensor rows = starts(shape.out_height).unsqueeze(1) + within.floor_divide(shape.window);
  const at::Tensor columns = starts(shape.out_width) + within.remainder(shape.window);
  return at::zeros({shape.images, shape.channels, shape.height * shape.width}, at::kFloat)
      .scatter_add(2, ((rows * shape.width) + columns).flatten(2),
                   incoming.reshape({shape.images, shape.channels, -1}))
      .view({shape.images, shape.channels, shape.height, shape.width});
}

at::Tensor slices_as_images(const at::Tensor& volumes) {
  return as_channels_last(volumes).transpose(1, 2).flatten(0, 1);
}

at::Tensor images_as_slices(const at::Tensor& images, std::int64_t volumes) {
  return images.unflatten(0, {volumes, -1}).transpose(1, 2);
}

}  // namespace fovea::nn
