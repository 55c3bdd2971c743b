#include "fovea/kernels/depthwise/gate.h"

#include <algorithm>

#include "fovea/kernels/conv/workspace.h"
#include "fovea/kernels/depthwise/gate_rows.h"
#include "fovea/kernels/pointwise/pointwise.h"
#include "fovea/kernels/threads.h"

namespace fovea::kernels {
namespace {

int64_t blocks_per_image(const GateShape& shape) {
  return parts_of(shape.pixels, std::clamp<int64_t>(65536 / shape.channels, 64, 512));
}

/// Calls work(block, image, rows of the map) on all threads.
template <typename Work>
void for_image_blocks(const GateShape& shape, const Work& work) {
  const int64_t each = blocks_per_image(shape);
  run_tasks(shape.images * each, [&](int64_t block, int) {
    const int64_t image = block / each;
    const Range pixels{image * shape.pixels, (image + 1) * shape.pixels};
    work(block, image, pixels.share(block % each, each));
  });
}

}  // namespace

Gates::Gates(const GateShape& shape, Activation activation)
    : shape_(shape),
      activation_(activation),
      means_(shape.images * shape.channels),
      squeezed_(shape.images * shape.hidden),
      hidden_(squeezed_.size()),
      gates_(means_.size()) {}

void Gates::squeeze(const ChannelAffine& norm, const float* x) {
  const int64_t channels = shape_.channels;
  Workspace workspace;
  const int64_t each = blocks_per_image(shape_);
  float* parts = workspace.take(shape_.images * each * channels);
  for_image_blocks(shape_, [&](int64_t block, int64_t, Range rows) {
    // Summing in `parts` itself would have threads write to neighbouring cache lines.
    std::vector<float> sums(channels);
    sum_activated_rows(norm, rows_of(x, channels, rows), sums.data());
    std::ranges::copy(sums, parts + block * channels);
  });
  add_parts(parts, shape_.images, each, channels, 1.F / static_cast<float>(shape_.pixels), means());
}

void Gates::excite(const GateWeights& weights) {
  pointwise_forward({.shape = {shape_.images, shape_.channels, shape_.hidden},
                     .x = {means_.data()},
                     .weight = weights.squeeze,
                     .epilogue = {.bias = weights.squeeze_bias},
                     .y = squeezed_.data()});
  activate_values(activation_, squeezed_.data(), std::ssize(hidden_), hidden_.data());
  pointwise_forward({.shape = {shape_.images, shape_.hidden, shape_.channels},
                     .x = {hidden_.data()},
                     .weight = weights.excite,
                     .epilogue = {.bias = weights.excite_bias},
                     .y = gates_.data()});
  logistic_values(std::ssize(gates_), gates_.data());
}

void Gates::backward(const GateWeights& weights, float* gradient,
                     const GateWeights& gradients) const {
  for (size_t at = 0; at < gates_.size(); ++at) {
    gradient[at] *= gates_[at] * (1 - gates_[at]);
  }
  std::vector<float> hidden_grad(hidden_.size());
  pointwise_backward({.shape = {shape_.images, shape_.hidden, shape_.channels},
                      .x = {hidden_.data()},
                      .weight = weights.excite,
                      .y_grad = {gradient},
                      .x_grad = hidden_grad.data(),
                      .weight_grad = gradients.excite,
                      .bias_grad = gradients.excite_bias});
  values_before_activation(activation_, squeezed_.data(), std::ssize(hidden_), hidden_grad.data());
  pointwise_backward({.shape = {shape_.images, shape_.channels, shape_.hidden},
                      .x = {means_.data()},
                      .weight = weights.squeeze,
                      .y_grad = {hidden_grad.data()},
                      .x_grad = gradient,
                      .weight_grad = gradients.squeeze,
                      .bias_grad = gradients.squeeze_bias});
  const float share = 1.F / static_cast<float>(shape_.pixels);
  for (size_t at = 0; at < gates_.size(); ++at) {
    gradient[at] *= share;
  }
}

// To the norms' loops, a gate is a scale without mean or bias.

void gated_sum_forward(Gates& gates, const GateWeights& weights, const float* x,
                       const float* shortcut, float* y) {
  const int64_t channels = gates.shape().channels;
  const std::vector<float> zeros(channels);
  gates.squeeze({.channels = channels}, x);
  gates.excite(weights);
  for_image_blocks(gates.shape(), [&](int64_t, int64_t image, Range rows) {
    normalize_rows({channels, zeros.data(), gates.of(image), zeros.data(), Activation::relu}, x,
                   shortcut, rows_of(y, channels, rows));
  });
}

void gated_sum_backward(const Gates& gates, const GatedSumBackward& pass) {
  const GateShape& shape = gates.shape();
  const int64_t channels = shape.channels;
  const int64_t each = blocks_per_image(shape);
  const std::vector<float> zeros(channels);
  const auto affine = [&](int64_t image, Activation activation) {
    return ChannelAffine{channels, zeros.data(), gates.of(image), zeros.data(), activation};
  };
  std::vector<float> parts(shape.images * each * channels);
  for_image_blocks(shape, [&](int64_t block, int64_t image, Range rows) {
    std::vector<float> sums(2 * channels);
    sum_gradient_rows(affine(image, Activation::relu),
                      {.x = pass.x, .y = pass.y, .g = pass.shortcut_grad},
                      rows_of(pass.y_grad, channels, rows), sums.data());
    std::copy_n(&sums[channels], channels, &parts[block * channels]);
  });
  std::vector<float> gradient(shape.images * channels);
  add_parts(parts.data(), shape.images, each, channels, 1, gradient.data());
  gates.backward(pass.weights, gradient.data(), pass.gradients);
  for_image_blocks(shape, [&](int64_t, int64_t image, Range rows) {
    input_gradient_rows(affine(image, Activation::none), zeros.data(), &gradient[image * channels],
                        pass.x, pass.shortcut_grad, rows_of(pass.x_grad, channels, rows));
  });
}

}  // namespace fovea::kernels
