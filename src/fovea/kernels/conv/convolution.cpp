#include "fovea/kernels/conv/convolution.h"

#include <algorithm>
#include <array>

#include "fovea/kernels/conv/direct.h"
#include "fovea/kernels/conv/winograd.h"

namespace fovea::kernels {
namespace {

/// With fewer input channels, transforming the result costs more than the products that it saves.
constexpr int64_t kFewestWinogradInputs = 8;

constexpr int64_t kWeightCostInTiles = 10;
constexpr int64_t kMostCachedWeightFloats = int64_t{36} * 128 * 256;

struct TileChoice {
  int64_t side;
  int64_t planes;
  int64_t weight_planes;
  int64_t percent;  ///< Measured time per multiplication; larger tiles fit the caches less well.

  int64_t tiles(const ConvShape& shape) const {
    return shape.batch * parts_of(shape.out_height(), side) * parts_of(shape.out_width(), side);
  }

  /// In hundredths of a multiplication for each pair of channels.
  int64_t cost(const ConvShape& shape) const {
    return (planes * tiles(shape) + weight_planes * kWeightCostInTiles) * percent;
  }
};

constexpr std::array<TileChoice, 4> kTileChoices = {
    {{2, 16, 16, 100}, {4, 36, 36, 100}, {5, 49, 49, 107}, {6, 64, 64, 112}}};
constexpr TileChoice kStridedTile = {4, 81, 36, 115};

bool suits_winograd(const ConvShape& shape) {
  if (shape.kernel != 3 || shape.padding != 1 || shape.in < kFewestWinogradInputs) {
    return false;
  }
  const int64_t direct_cost = 9 * shape.batch * shape.out_height() * shape.out_width() * 100;
  return shape.stride == 1 || (shape.stride == 2 && kStridedTile.cost(shape) < direct_cost);
}

/// Takes the tile with the least work. Small maps gain most from one that fits them without waste.
WinogradPlan plan_winograd(const ConvShape& shape) {
  const auto cost = [&](const TileChoice& choice) { return choice.cost(shape); };
  const TileChoice tile =
      shape.stride == 2 ? kStridedTile : std::ranges::min(kTileChoices, {}, cost);
  return {.tile = tile.side,
          .by_tiles = tile.weight_planes * shape.in * shape.out <= kMostCachedWeightFloats &&
                      tile.tiles(shape) >= std::min(shape.in, shape.out)};
}

}  // namespace

PreparedWeights prepared_weights(const ConvSteps& steps, const ConvShape& shape) {
  if (!suits_winograd(shape)) {
    return {packed_weight_floats(steps, shape), steps.panel * 16};
  }
  // Going by channels, reading weights of four times the size costs more than transforming them.
  const WinogradPlan plan = plan_winograd(shape);
  return {plan.by_tiles ? transformed_weight_floats(steps, plan, shape) : 0,
          (steps.panel * 8 + plan.tile) * 2 + shape.stride - 1};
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
