#include "fovea/kernels/conv/convolution.h"

#include <algorithm>
#include <array>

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

/// Takes the tile with the least work. Small maps gain most from one that fits them without waste.
WinogradPlan plan_winograd(const ConvShape& shape) {
  struct Candidate {
    int64_t side;
    int64_t percent;  ///< Measured time per multiplication; larger tiles fit the caches less well.
  };
  constexpr std::array<Candidate, 4> kCandidates = {{{2, 100}, {4, 100}, {5, 107}, {6, 112}}};
  constexpr int64_t kWeightCostInTiles = 10;
  constexpr int64_t kMostCachedWeightFloats = int64_t{36} * 128 * 256;
  const auto planes = [](int64_t side) { return (side + 2) * (side + 2); };
  const auto tiles = [&](int64_t side) {
    return shape.batch * parts_of(shape.height, side) * parts_of(shape.width, side);
  };
  const int64_t side =
      std::ranges::min(kCandidates, {}, [&](const Candidate& tile) {
        return planes(tile.side) * (tiles(tile.side) + kWeightCostInTiles) * tile.percent;
      }).side;
  return {.tile = side,
          .by_tiles = planes(side) * shape.in * shape.out <= kMostCachedWeightFloats &&
                      tiles(side) >= std::min(shape.in, shape.out)};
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
