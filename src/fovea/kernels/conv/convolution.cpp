#include "fovea/kernels/conv/convolution.h"

#include <algorithm>

#include "fovea/kernels/conv/direct.h"
#include "fovea/kernels/conv/meter.h"
#include "fovea/kernels/conv/plan.h"
#include "fovea/kernels/conv/winograd/winograd.h"

namespace fovea::kernels {
namespace {

/// Going by tiles, each block streams all transformed weights, and backward their gradient too.
constexpr int64_t kMostForwardWeightFloats = int64_t{64} * 128 * 256;
constexpr int64_t kMostBackwardWeightFloats = int64_t{36} * 128 * 256;

/// A plan with the steps that carry it out.
struct Route {
  Route(const ConvSteps& allowed, const ConvShape& conv)
      : shape(conv),
        plan(plan_conv(shape, allowed.arithmetic)),
        steps(plan.arithmetic == allowed.arithmetic ? allowed : *allowed.in_float32) {}

  bool is_direct() const { return plan.tile == 0; }

  WinogradPlan winograd(int64_t most_weight_floats) const {
    return {.tile = plan.tile,
            .by_tiles = plan.weight_planes * shape.in * shape.out <= most_weight_floats &&
                        plan.tiles >= std::min(shape.in, shape.out)};
  }

  void count_pass() const { count_product_flops(2 * shape.in * shape.out * plan.multiplications); }

  const ConvShape& shape;
  ConvPlan plan;
  const ConvSteps& steps;
};

}  // namespace

PreparedWeights prepared_weights(const ConvSteps& steps, const ConvShape& shape) {
  const Route route(steps, shape);
  const int64_t form = ((steps.panel * 8 + route.plan.tile) * 2 + shape.stride % 2) * 2 +
                       static_cast<int64_t>(route.plan.arithmetic);
  if (route.is_direct()) {
    return {packed_weight_floats(route.steps, shape), form};
  }
  // Going by channels, reading weights of four times the size costs more than transforming them.
  const WinogradPlan plan = route.winograd(kMostForwardWeightFloats);
  return {plan.by_tiles ? transformed_weight_floats(route.steps, plan, shape) : 0, form};
}

void prepare_weights(const ConvSteps& steps, const ConvShape& shape, const float* weight,
                     float* prepared) {
  const Route route(steps, shape);
  if (route.is_direct()) {
    pack_weights(route.steps, shape, weight, prepared);
  } else {
    transform_weights(route.steps, route.winograd(kMostForwardWeightFloats), shape, weight,
                      prepared);
  }
}

void conv_forward(const ConvSteps& steps, const ConvForward& pass, float* prepared) {
  const Route route(steps, pass.shape);
  route.count_pass();
  if (route.is_direct()) {
    direct_forward(route.steps, pass, prepared);
  } else {
    winograd_forward(route.steps, route.winograd(kMostForwardWeightFloats), pass, prepared);
  }
}

bool conv_backward_takes_relu(const ConvSteps& steps, const ConvShape& shape) {
  return !Route(steps, shape).is_direct();
}

bool conv_takes_joined(const ConvSteps& steps, const ConvShape& shape) {
  return !Route(steps, shape).is_direct() && (shape.in - shape.more_in) % steps.panel == 0;
}

void conv_backward(const ConvSteps& steps, const ConvBackward& pass) {
  const Route route(steps, pass.shape);
  for (const float* gradient : {pass.x_grad, pass.weight_grad}) {
    if (gradient != nullptr) {
      route.count_pass();
    }
  }
  if (route.is_direct()) {
    direct_backward(route.steps, pass);
  } else {
    winograd_backward(route.steps, route.winograd(kMostBackwardWeightFloats), pass);
  }
}

}  // namespace fovea::kernels
