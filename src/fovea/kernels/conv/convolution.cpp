#include "fovea/kernels/conv/convolution.h"

#include <algorithm>
#include <array>

#include "fovea/kernels/conv/direct.h"
#include "fovea/kernels/conv/meter.h"
#include "fovea/kernels/conv/winograd/winograd.h"

namespace fovea::kernels {
namespace {

/// With fewer input channels, transforming the result costs more than the products that it saves.
constexpr int64_t kFewestWinogradInputs = 8;

constexpr int64_t kWeightCostInTiles = 10;
/// Going by tiles, each block streams all transformed weights, and backward their gradient too.
constexpr int64_t kMostForwardWeightFloats = int64_t{64} * 128 * 256;
constexpr int64_t kMostBackwardWeightFloats = int64_t{36} * 128 * 256;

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

constexpr std::array<TileChoice, 5> kTileChoices = {
    {{2, 16, 16, 100}, {4, 36, 36, 100}, {5, 49, 49, 107}, {6, 64, 64, 112}, {7, 81, 81, 122}}};
constexpr TileChoice kStridedTile = {4, 81, 36, 115};

/// For each pair of channels.
int64_t direct_multiplications(const ConvShape& shape) {
  return shape.kernel * shape.kernel * shape.batch * shape.out_height() * shape.out_width();
}

bool suits_winograd(const ConvShape& shape) {
  if (shape.kernel != 3 || shape.padding != 1 || shape.end_padding != 0 ||
      shape.in < kFewestWinogradInputs) {
    return false;
  }
  const int64_t direct_cost = direct_multiplications(shape) * 100;
  return shape.stride == 1 || (shape.stride == 2 && kStridedTile.cost(shape) < direct_cost);
}

/// The one with the least work. Small maps gain most from one that fits them without waste.
TileChoice choose_tile(const ConvShape& shape) {
  const auto cost = [&](const TileChoice& choice) { return choice.cost(shape); };
  return shape.stride == 2 ? kStridedTile : std::ranges::min(kTileChoices, {}, cost);
}

WinogradPlan plan_winograd(const ConvShape& shape, int64_t most_weight_floats) {
  const TileChoice tile = choose_tile(shape);
  return {.tile = tile.side,
          .by_tiles = tile.weight_planes * shape.in * shape.out <= most_weight_floats &&
                      tile.tiles(shape) >= std::min(shape.in, shape.out)};
}

/// Of the forward pass, or of one of the two gradients.
int64_t pass_flops(const ConvShape& shape) {
  const TileChoice tile = choose_tile(shape);
  return 2 * shape.in * shape.out *
         (suits_winograd(shape) ? tile.planes * tile.tiles(shape) : direct_multiplications(shape));
}

}  // namespace

PreparedWeights prepared_weights(const ConvSteps& steps, const ConvShape& shape) {
  if (!suits_winograd(shape)) {
    return {packed_weight_floats(steps, shape), steps.panel * 16};
  }
  // Going by channels, reading weights of four times the size costs more than transforming them.
  const WinogradPlan plan = plan_winograd(shape, kMostForwardWeightFloats);
  return {plan.by_tiles ? transformed_weight_floats(steps, plan, shape) : 0,
          (steps.panel * 8 + plan.tile) * 2 + shape.stride - 1};
}

void prepare_weights(const ConvSteps& steps, const ConvShape& shape, const float* weight,
                     float* prepared) {
  if (suits_winograd(shape)) {
    transform_weights(steps, plan_winograd(shape, kMostForwardWeightFloats), shape, weight,
                      prepared);
  } else {
    pack_weights(steps, shape, weight, prepared);
  }
}

void conv_forward(const ConvSteps& steps, const ConvForward& pass, float* prepared) {
  count_product_flops(pass_flops(pass.shape));
  if (suits_winograd(pass.shape)) {
    winograd_forward(steps, plan_winograd(pass.shape, kMostForwardWeightFloats), pass, prepared);
  } else {
    direct_forward(steps, pass, prepared);
  }
}

bool conv_backward_takes_relu(const ConvShape& shape) { return suits_winograd(shape); }

void conv_backward(const ConvSteps& steps, const ConvBackward& pass) {
  for (const float* gradient : {pass.x_grad, pass.weight_grad}) {
    count_product_flops(gradient != nullptr ? pass_flops(pass.shape) : 0);
  }
  if (suits_winograd(pass.shape)) {
    winograd_backward(steps, plan_winograd(pass.shape, kMostBackwardWeightFloats), pass);
  } else {
    direct_backward(steps, pass);
  }
}

}  // namespace fovea::kernels
