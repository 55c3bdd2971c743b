#include "fovea/kernels/conv/convolution.h"

#include "fovea/kernels/conv/direct.h"
#include "fovea/kernels/conv/winograd.h"

namespace fovea::kernels {
namespace {

/// With fewer input channels, transforming the result costs more than the products that it saves.
constexpr int64_t kFewestWinogradInputs = 8;

bool suits_winograd(const ConvShape& shape) {
  return shape.kernel == 3 && shape.stride == 1 && shape.padding == 1 &&
         shape.in >= kFewestWinogradInputs;
}

}  // namespace

PreparedWeights prepared_weights(const ConvSteps& steps, const ConvShape& shape) {
  if (!suits_winograd(shape)) {
    return {packed_weight_floats(steps, shape), steps.panel * 8};
  }
  // Going by channels, reading weights of four times the size costs more than transforming them.
  const WinogradPlan plan = plan_winograd(shape);
  return {plan.by_tiles ? transformed_weight_floats(steps, plan, shape) : 0,
          steps.panel * 8 + plan.tile};
}

void prepare_weights(const ConvSteps& steps, const ConvShape& shape, const float* weight,
                     float* prepared) {
  if (suits_winograd(shape)) {
    transform_weights(steps, plan_winograd(shape), shape, weight, prepared);
  } else {
    pack_weights(steps, shape, weight, prepared);
  }
}

void conv_forward(const ConvSteps& steps, const ConvForward& pass, float* prepared) {
  if (suits_winograd(pass.shape)) {
    winograd_forward(steps, plan_winograd(pass.shape), pass, prepared);
  } else {
    direct_forward(steps, pass, prepared);
  }
}

bool conv_backward_takes_relu(const ConvShape& shape) { return suits_winograd(shape); }

void conv_backward(const ConvSteps& steps, const ConvBackward& pass) {
  if (suits_winograd(pass.shape)) {
    winograd_backward(steps, plan_winograd(pass.shape), pass);
  } else {
    direct_backward(steps, pass);
  }
}

}  // namespace fovea::kernels
