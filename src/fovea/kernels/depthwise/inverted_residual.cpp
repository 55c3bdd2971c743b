#include "fovea/kernels/depthwise/inverted_residual.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "fovea/kernels/depthwise/depthwise.h"
#include "fovea/kernels/depthwise/gate_rows.h"
#include "fovea/kernels/pointwise/chain.h"
#include "fovea/kernels/threads.h"

namespace fovea::kernels {
namespace {

/// Where the statistics of a norm that is `measured` go, and else null.
float* to_measure(const Norm& norm, const float* statistic) {
  return norm.measured ? const_cast<float*>(statistic) : nullptr;
}

/// The gradient of what a norm read, from `g`, the gradient before its activation.
TileSource through_norm(const NormFactors& norm, const float* x, const float* g) {
  return {.make = [&norm, x, g](const Tile& tile,
                                bool) { norm.input_gradient(0, Activation::none, x, g, tile); },
          .touches = {x, g}};
}

/// Calls visit(image, its part of the tile).
template <typename Visit>
void for_tile_images(const Tile& tile, int64_t pixels, const Visit& visit) {
  for (int64_t image = tile.rows.begin / pixels; image * pixels < tile.rows.end; ++image) {
    const Range rows = tile.rows.within({image * pixels, (image + 1) * pixels});
    visit(image, Tile{rows, tile.channels, tile.row(rows.begin), tile.stride});
  }
}

TileSource gated_source(const ChannelAffine& norm, const Gates& gates, const float* filtered) {
  const auto make = [norm, &gates, filtered](const Tile& tile, bool) {
    for_tile_images(tile, gates.shape().pixels, [&](int64_t image, const Tile& part) {
      gate_rows(norm, gates.of(image), filtered, part);
    });
  };
  return {.make = make, .touches = {filtered}};
}

PointwiseShape expand_shape(const BlockShape& shape) {
  return {shape.in_rows(), shape.in, shape.wide()};
}

PointwiseShape project_shape(const BlockShape& shape) {
  return {shape.out_rows(), shape.wide(), shape.out};
}

Expansion expansion_in_cache(const Block& block) {
  const bool in_cache = block.shape.expands && !block.shape.stores_expansion();
  return {block.shape.in, in_cache ? block.weights.expand : nullptr};
}

/// Goes back through the projection. Gives each image's [kGateSums, wide].
std::vector<float> project_backward(const Block& block, const BlockMaps& maps, const Gates& gates,
                                    const ChannelAffine& second, const BlockGradients& gradients) {
  NormFactors last(block.norms[2]);
  sum_gradient_map(last, block.norms[2].shape, {.x = maps.projected}, gradients.y,
                   gradients.norm_weights[2], gradients.norm_biases[2]);

  const int64_t images = gates.shape().images;
  const int64_t pixels = gates.shape().pixels;
  const int64_t floats = kGateSums * block.shape.wide();
  // A part is where a tile and an image meet, and the sum of their numbers is its own.
  const auto part_at = [&](int64_t row) { return row / kTileRows + row / pixels; };
  const auto parts =
      std::make_unique_for_overwrite<float[]>((part_at(images * pixels - 1) + 1) * floats);
  const auto take = [&](const Tile& tile) {
    for_tile_images(tile, pixels, [&](int64_t image, const Tile& part) {
      sum_gate_gradient_rows(second, maps.filtered, part,
                             &parts[(tile.rows.begin / kTileRows + image) * floats]);
    });
  };
  const bool learns = gradients.weights.project != nullptr;
  pointwise_backward({.shape = project_shape(block.shape),
                      .arithmetic = block.arithmetic,
                      .x = gated_source(second, gates, maps.filtered),
                      .weight = block.weights.project,
                      .y_grad = through_norm(last, maps.projected, gradients.y),
                      .sink = {take, {learns ? nullptr : maps.filtered}},
                      .x_grad = gradients.filtered,
                      .weight_grad = gradients.weights.project});

  std::vector<float> sums(images * floats);
  run_tasks(images, [&](int64_t image, int) {
    float* total = &sums[image * floats];
    for (int64_t part = part_at(image * pixels); part <= part_at((image + 1) * pixels - 1);
         ++part) {
      std::transform(total, total + floats, &parts[part * floats], total, std::plus());
    }
  });
  return sums;
}

/// Goes back through the gates, and settles the second norm. Gives Gates::backward()'s result.
std::vector<float> gate_backward(const Block& block, const Gates& gates,
                                 const std::vector<float>& sums, NormFactors& second,
                                 const BlockGradients& gradients) {
  const int64_t images = gates.shape().images;
  const int64_t wide = block.shape.wide();
  std::vector<float> gradient(images * wide);
  for (int64_t image = 0; image < images; ++image) {
    std::copy_n(&sums[image * kGateSums * wide], wide, &gradient[image * wide]);
  }
  gates.backward(block.weights.gate, gradient.data(), gradients.weights.gate);

  const GradientSums norm_sums(images, wide);
  for (int64_t image = 0; image < images; ++image) {
    const float* gate = gates.of(image);
    const float* through_mean = &gradient[image * wide];
    for (int64_t sum = 0; sum < 2; ++sum) {
      const float* own = &sums[(image * kGateSums + 1 + sum) * wide];
      float* total = norm_sums[image] + sum * wide;
      for (int64_t c = 0; c < wide; ++c) {
        total[c] = gate[c] * own[c] + through_mean[c] * own[2 * wide + c];
      }
    }
  }
  second.take_gradient_sums(norm_sums[0], images, gradients.norm_weights[1],
                            gradients.norm_biases[1]);
  return gradient;
}

}  // namespace

BlockState block_forward(const Block& block, const BlockMaps& maps, float* y) {
  const BlockShape& shape = block.shape;
  const auto& [first, second, last] = block.norms;
  BlockState state{Gates(shape.gate(), Activation::silu)};
  if (shape.stores_expansion()) {
    pointwise_and_statistics({.shape = expand_shape(shape),
                              .arithmetic = block.arithmetic,
                              .x = {block.x},
                              .weight = block.weights.expand,
                              .y = maps.expanded},
                             first, to_measure(first, first.mean),
                             to_measure(first, first.variance));
  } else if (first.measured && shape.expands) {
    state.moments.emplace(expand_shape(shape), block.x, block.weights.expand);
    state.moments->write(block.weights.expand, to_measure(first, first.mean),
                         to_measure(first, first.variance));
  } else if (first.measured) {
    measure_norm_statistics(first.shape, block.x, to_measure(first, first.mean),
                            to_measure(first, first.variance));
  }

  depthwise_forward({.shape = shape.depthwise,
                     .x = shape.stores_expansion() ? maps.expanded : block.x,
                     .expansion = expansion_in_cache(block),
                     .before = NormFactors(first).affine(),
                     .weight = block.weights.depthwise,
                     .y = maps.filtered,
                     .mean = to_measure(second, second.mean),
                     .variance = to_measure(second, second.variance)});

  const NormFactors factors(second);
  state.gates.squeeze(factors.affine(), maps.filtered);
  state.gates.excite(block.weights.gate);
  pointwise_and_statistics({.shape = project_shape(shape),
                            .arithmetic = block.arithmetic,
                            .x = gated_source(factors.affine(), state.gates, maps.filtered),
                            .weight = block.weights.project,
                            .y = maps.projected},
                           last, to_measure(last, last.mean), to_measure(last, last.variance));
  normalize_map(NormFactors(last), last.shape, maps.projected, shape.adds_input ? block.x : nullptr,
                y);
  return state;
}

void block_predict(const Block& block, const PreparedBlock& prepared, const float* bias,
                   float* filtered, float* y) {
  const BlockShape& shape = block.shape;
  Gates gates(shape.gate(), Activation::silu);
  std::vector<float> variances(shape.depthwise.batch * shape.wide());
  depthwise_forward({.shape = shape.depthwise,
                     .x = block.x,
                     .expansion = {shape.in, block.weights.expand, prepared.expand},
                     .before = NormFactors(block.norms[0]).affine(),
                     .weight = block.weights.depthwise,
                     .after = NormFactors(block.norms[1]).affine(),
                     .y = filtered,
                     .mean = gates.means(),
                     .variance = variances.data(),
                     .per_image = true});
  gates.excite(block.weights.gate);
  pointwise_forward({.shape = project_shape(shape),
                     .x = gated_source({.channels = shape.wide()}, gates, filtered),
                     .weight = block.weights.project,
                     .prepared = prepared.project,
                     .epilogue = {.bias = bias, .residual = shape.adds_input ? block.x : nullptr},
                     .y = y});
}

void block_backward(const Block& block, const BlockMaps& maps, const BlockState& state,
                    const BlockGradients& gradients) {
  const BlockShape& shape = block.shape;
  NormFactors second(block.norms[1]);
  const std::vector<float> through_means = gate_backward(
      block, state.gates, project_backward(block, maps, state.gates, second.affine(), gradients),
      second, gradients);

  NormFactors first(block.norms[0]);
  const GradientSums sums(1, shape.wide());
  const float* addend = shape.adds_input ? gradients.y : nullptr;
  depthwise_backward({.shape = shape.depthwise,
                      .x = shape.stores_expansion() ? maps.expanded : block.x,
                      .expansion = expansion_in_cache(block),
                      .before = first.affine(),
                      .weight = block.weights.depthwise,
                      .y_grad = gradients.filtered,
                      .after = {maps.filtered, second.affine(), second.slope(), second.offset(),
                                state.gates.of(0), through_means.data()},
                      .x_grad = shape.stores_expansion() ? gradients.expanded : gradients.x,
                      .addend = addend,
                      .weight_grad = gradients.weights.depthwise,
                      .expansion_grad = gradients.weights.expand,
                      .before_sums = sums[0]});
  first.take_gradient_sums(sums[0], 1, gradients.norm_weights[0], gradients.norm_biases[0]);

  if (shape.stores_expansion()) {
    pointwise_backward({.shape = expand_shape(shape),
                        .arithmetic = block.arithmetic,
                        .x = {block.x},
                        .weight = block.weights.expand,
                        .y_grad = through_norm(first, maps.expanded, gradients.expanded),
                        .addend = addend,
                        .x_grad = gradients.x,
                        .weight_grad = gradients.weights.expand});
  } else if (!shape.expands) {
    input_gradient_map(first, block.norms[0].shape, Activation::none, block.x, gradients.x,
                       gradients.x);
  } else if (state.moments) {
    state.moments->add_gradients(first, block.x, block.weights.expand, gradients.x,
                                 gradients.weights.expand);
  }
}

}  // namespace fovea::kernels
