#include "fovea/kernels/conv/volume/volume.h"

#include <optional>

#include "fovea/kernels/conv/convolution.h"
#include "fovea/kernels/conv/plan.h"
#include "fovea/kernels/conv/volume/slices.h"
#include "fovea/kernels/conv/workspace.h"

namespace fovea::kernels {
namespace {

/// The shape of all slices as one batch, if nothing has to be copied for that.
std::optional<ConvShape> as_images(const ConvSteps& steps, const VolumeShape& shape) {
  ConvShape images = shape.plane;
  images.batch *= shape.depth;
  const bool flat = shape.kernel == 1 && shape.stride == 1 && shape.padding == 0;
  return flat && (images.more_in == 0 || conv_takes_joined(steps, images)) ? std::optional(images)
                                                                           : std::nullopt;
}

/// The tile with the least work, or null if stacking has less.
const DepthSteps* choose_depth_tile(const ConvSteps& steps, const VolumeShape& shape) {
  constexpr int64_t kFewestInputs = 8;
  if (shape.kernel != 3 || shape.stride != 1 || shape.padding != 1 ||
      shape.plane.in < kFewestInputs) {
    return nullptr;
  }
  const int64_t volumes = shape.plane.batch;
  const DepthSteps* best = nullptr;
  int64_t least = 3 * plan_conv(stacked_shape(shape, volumes * shape.depth), steps.arithmetic).cost;
  for (const DepthSteps& along : steps.along_depth) {
    const ConvPlan plan = plan_conv(tiled_shape(shape, volumes * parts_of(shape.depth, along.tile)),
                                    steps.arithmetic);
    const int64_t cost = (along.tile + 2) * plan.cost;
    if (cost < least) {
      least = cost;
      best = &along;
    }
  }
  return best;
}

}  // namespace

void volume_forward(const ConvSteps& steps, const VolumeForward& pass, const TakeFloats& take) {
  if (const auto images = as_images(steps, pass.shape)) {
    conv_forward(steps, {*images, pass.x, pass.weight, {.bias = pass.bias}, pass.y, pass.more});
  } else if (const DepthSteps* along = choose_depth_tile(steps, pass.shape)) {
    tiled_forward(steps, *along, pass, take);
  } else {
    stacked_forward(steps, pass, take);
  }
}

void volume_backward(const ConvSteps& steps, const VolumeBackward& pass, const TakeFloats& take) {
  if (pass.x_grad == nullptr && pass.weight_grad == nullptr) {
    return;
  }
  if (const auto images = as_images(steps, pass.shape)) {
    conv_backward(steps, {.shape = *images,
                          .x = pass.x,
                          .weight = pass.weight,
                          .y_grad = pass.y_grad,
                          .x_grad = pass.x_grad,
                          .weight_grad = pass.weight_grad,
                          .more = pass.more,
                          .more_grad = pass.more_grad,
                          .x_grad_bias = pass.x_grad_bias});
  } else if (const DepthSteps* along = choose_depth_tile(steps, pass.shape)) {
    tiled_backward(steps, *along, pass, take);
  } else {
    stacked_backward(steps, pass, take);
  }
}

void sum_rows(const float* values, int64_t rows, int64_t channels, float* sums) {
  constexpr int64_t kGroupRows = 1024;
  const int64_t whole = rows / kGroupRows;
  std::vector<float> groups((whole + 1) * channels);
  add_parts(values, whole, kGroupRows, channels, 1, groups.data());
  add_parts(values + whole * kGroupRows * channels, 1, rows % kGroupRows, channels, 1,
            groups.data() + whole * channels);
  add_parts(groups.data(), 1, whole + 1, channels, 1, sums);
}

}  // namespace fovea::kernels
