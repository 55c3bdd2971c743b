#include "fovea/kernels/conv/plan.h"

#include <algorithm>
#include <array>

#include "fovea/kernels/conv/steps.h"

namespace fovea::kernels {
namespace {

/// With fewer input channels, transforming the result costs more than the products that it saves.
constexpr int64_t kFewestWinogradInputs = 8;
constexpr int64_t kWeightCostInTiles = 10;
/// The time of a 16-bit product with its rounding, and of the weights with theirs.
constexpr int64_t kRoundedProductPercent = 62;
constexpr int64_t kRoundedWeightPercent = 140;

struct TileChoice {
  int64_t stride;
  int64_t side;
  int64_t planes;
  int64_t weight_planes;
  int64_t percent;  ///< Measured time per multiplication; larger tiles fit the caches less well.
};

constexpr std::array<TileChoice, 6> kTileChoices = {{{1, 2, 16, 16, 100},
                                                     {1, 4, 36, 36, 100},
                                                     {1, 5, 49, 49, 107},
                                                     {1, 6, 64, 64, 112},
                                                     {1, 7, 81, 81, 122},
                                                     {2, 4, 81, 36, 115}}};

/// Each step in size doubles the rounding error. These keep it below that of bf16 in 16 bits.
int64_t largest_tile(const ConvShape& shape, Arithmetic arithmetic) {
  return (arithmetic == Arithmetic::int16 ? 5 : 7) - (shape.keeps_tiles_small ? 1 : 0);
}

ConvPlan direct_plan(const ConvShape& shape, Arithmetic arithmetic) {
  const int64_t multiplications = shape.kernel * shape.kernel * shape.out_pixels();
  return {
      .arithmetic = arithmetic,
      .multiplications = multiplications,
      .cost = multiplications * (arithmetic == Arithmetic::int16 ? kRoundedProductPercent : 100)};
}

ConvPlan winograd_plan(const ConvShape& shape, const TileChoice& tile, Arithmetic arithmetic) {
  const bool rounds = arithmetic == Arithmetic::int16;
  const int64_t tiles = shape.batch * parts_of(shape.out_height(), tile.side) *
                        parts_of(shape.out_width(), tile.side);
  const int64_t products = tile.planes * tiles * (rounds ? kRoundedProductPercent : 100);
  const int64_t weights =
      tile.weight_planes * kWeightCostInTiles * (rounds ? kRoundedWeightPercent : 100);
  return {.tile = tile.side,
          .tiles = tiles,
          .weight_planes = tile.weight_planes,
          .arithmetic = arithmetic,
          .multiplications = tile.planes * tiles,
          .cost = (products + weights) * tile.percent / 100};
}

}  // namespace

ConvPlan plan_conv(const ConvShape& shape, Arithmetic allowed) {
  ConvPlan best = direct_plan(shape, allowed);
  if (shape.kernel != 3 || shape.padding != 1 || shape.end_padding != 0 ||
      shape.in < kFewestWinogradInputs) {
    return best;
  }
  const bool deep = std::min(shape.in, shape.out) >= kShallowestRounded;
  for (const TileChoice& tile : kTileChoices) {
    for (const Arithmetic arithmetic :
         {Arithmetic::float32, deep ? allowed : Arithmetic::float32}) {
      if (tile.stride != shape.stride || tile.side > largest_tile(shape, arithmetic)) {
        continue;
      }
      // At stride 1 the direct product never wins: on the smallest maps, packing weights is its
      // cost.
      const ConvPlan plan = winograd_plan(shape, tile, arithmetic);
      if (plan.cost < best.cost || (best.tile == 0 && shape.stride == 1)) {
        best = plan;
      }
    }
  }
  return best;
}

}  // namespace fovea::kernels
