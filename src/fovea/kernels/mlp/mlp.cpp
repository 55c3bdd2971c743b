#include "fovea/kernels/mlp/mlp.h"

#include "fovea/kernels/mlp/mlp_steps.h"
#include "fovea/kernels/threads.h"

namespace fovea::kernels {
namespace {

TileSource gelu_of(const Mlp& mlp, const float* wide) {
  return {.make = [&mlp, wide](const Tile& tile, bool) { fill_with_gelu(wide, mlp.hidden, tile); },
          .touches = {wide}};
}

/// Calls body(channel, where its row of fc2's weight starts).
template <typename Body>
void for_fc2_rows(const Mlp& mlp, const Body& body) {
  constexpr int64_t kTaskRows = 32;
  run_tasks(parts_of(mlp.norm.channels, kTaskRows), [&](int64_t task, int) {
    const Range rows = Range{0, mlp.norm.channels}.piece(task, kTaskRows);
    for (int64_t channel = rows.begin; channel < rows.end; ++channel) {
      body(channel, channel * mlp.hidden);
    }
  });
}

/// Gamma goes into the weight. The products then give the gradients of gamma times the weight and
/// the bias, from which gamma's follows without fc2's result.
void backward_through_fc2(const Mlp& mlp, const float* wide, const float* y_grad,
                          float* scaled_weight, const MlpGradients& gradients) {
  for_fc2_rows(mlp, [&](int64_t channel, int64_t at) {
    scale_values(mlp.fc2.weight + at, mlp.hidden, mlp.gamma[channel], scaled_weight + at);
  });
  const auto through_gelu = [&](const Tile& tile) {
    multiply_by_gelu_slope(wide, mlp.hidden, tile);
  };
  pointwise_backward({.shape = mlp.fc2_shape(),
                      .arithmetic = mlp.arithmetic,
                      .x = gelu_of(mlp, wide),
                      .weight = scaled_weight,
                      .y_grad = {y_grad},
                      .sink = {through_gelu, {gradients.fc2_weight != nullptr ? nullptr : wide}},
                      .x_grad = gradients.wide,
                      .weight_grad = gradients.fc2_weight,
                      .bias_grad = gradients.fc2_bias});
  for_fc2_rows(mlp, [&](int64_t channel, int64_t at) {
    gradients.gamma[channel] = gradients.fc2_bias[channel] * mlp.fc2.bias[channel];
    gradients.fc2_bias[channel] *= mlp.gamma[channel];
    if (gradients.fc2_weight != nullptr) {
      float* row = gradients.fc2_weight + at;
      gradients.gamma[channel] += dot_product(row, mlp.fc2.weight + at, mlp.hidden);
      scale_values(row, mlp.hidden, mlp.gamma[channel], row);
    }
  });
}

}  // namespace

void mlp_forward(const Mlp& mlp, const float* x, const float* residual, float* wide, float* y) {
  // y holds the normalised rows until fc2 overwrites it.
  layer_norm_forward(mlp.norm, mlp.rows, x, y);
  pointwise_forward({.shape = mlp.fc1_shape(),
                     .arithmetic = mlp.arithmetic,
                     .x = {y},
                     .weight = mlp.fc1.weight,
                     .prepared = mlp.fc1.prepared,
                     .epilogue = {.bias = mlp.fc1.bias},
                     .y = wide});
  pointwise_forward(
      {.shape = mlp.fc2_shape(),
       .arithmetic = mlp.arithmetic,
       .x = gelu_of(mlp, wide),
       .weight = mlp.fc2.weight,
       .prepared = mlp.fc2.prepared,
       .sink = {[&](const Tile& tile) { shift_and_scale(mlp.fc2.bias, mlp.gamma, tile); }},
       .epilogue = {.residual = residual},
       .y = y});
}

void mlp_backward(const Mlp& mlp, const float* x, const float* wide, const float* y_grad,
                  float* scratch, const MlpGradients& gradients) {
  backward_through_fc2(mlp, wide, y_grad, scratch, gradients);
  if (gradients.fc1_weight != nullptr) {
    layer_norm_forward(mlp.norm, mlp.rows, x, scratch);
  }
  pointwise_backward({.shape = mlp.fc1_shape(),
                      .arithmetic = mlp.arithmetic,
                      .x = {scratch},
                      .weight = mlp.fc1.weight,
                      .y_grad = {gradients.wide},
                      .x_grad = gradients.x,
                      .weight_grad = gradients.fc1_weight,
                      .bias_grad = gradients.fc1_bias});
  layer_norm_backward(mlp.norm, mlp.rows, x, gradients.x, gradients.x, gradients.norm);
}

}  // namespace fovea::kernels
