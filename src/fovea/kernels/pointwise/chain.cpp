#include "fovea/kernels/pointwise/chain.h"

#include <vector>

#include "fovea/kernels/norm/norm_parts.h"

namespace fovea::kernels {
namespace {

PointwiseShape link_shape(const Chain& chain, size_t index) {
  const NormShape& own = chain.links[index].norm.shape;
  return {own.rows, index == 0 ? chain.channels : chain.links[index - 1].norm.shape.channels,
          own.channels};
}

/// Makes the link's result, and stores it too if it has a `y`.
TileSource link_result(const ChainLink& link, const NormFactors& factors) {
  return {.make =
              [&link, affine = factors.affine()](const Tile& tile, bool first) {
                normalize_rows(affine, link.raw, link.residual, tile, first ? link.y : nullptr);
              },
          .touches = {link.raw, link.residual, factors.affine().to_fetch(link.y)}};
}

GradientMaps gradient_maps(const ChainLink& link, float* g) {
  const bool reads_mask = link.has_residual && link.norm.activation != Activation::none;
  return {.x = link.raw, .y = reads_mask ? link.y : nullptr, .g = g};
}

}  // namespace

void pointwise_and_statistics(PointwiseForward pass, const Norm& norm, float* mean,
                              float* variance) {
  if (!norm.measured) {
    pointwise_forward(pass);
    return;
  }
  BlockMoments moments(norm.shape, parts_of(pass.shape.rows, kTileRows));
  pass.sink.take = [&](const Tile& tile) { moments.add(tile.rows.begin / kTileRows, tile); };
  pointwise_forward(pass);
  moments.finish(mean, variance);
}

void chain_forward(const Chain& chain) {
  std::vector<NormFactors> factors;
  factors.reserve(chain.links.size());
  for (size_t index = 0; index < chain.links.size(); ++index) {
    const ChainLink& link = chain.links[index];
    if (link.weight != nullptr) {
      pointwise_and_statistics(
          {.shape = link_shape(chain, index),
           .arithmetic = chain.arithmetic,
           .x = index == 0 ? TileSource{chain.x}
                           : link_result(chain.links[index - 1], factors.back()),
           .weight = link.weight,
           .y = link.raw},
          link.norm, link.mean, link.variance);
    } else if (link.norm.measured) {
      measure_norm_statistics(link.norm.shape, link.raw, link.mean, link.variance);
    }
    factors.emplace_back(link.norm);
  }
  const ChainLink& last = chain.links.back();
  normalize_map(factors.back(), last.norm.shape, last.raw, last.residual, last.y);
}

void chain_backward(const Chain& chain, std::span<const LinkGradients> gradients, float* x_grad) {
  std::vector<NormFactors> factors;
  for (const ChainLink& link : chain.links) {
    factors.emplace_back(link.norm);
  }
  const LinkGradients& last = gradients.back();
  sum_gradient_map(factors.back(), chain.links.back().norm.shape,
                   gradient_maps(chain.links.back(), last.g), last.y, last.norm_weight,
                   last.norm_bias);

  for (size_t index = chain.links.size(); index-- > 0;) {
    const ChainLink& link = chain.links[index];
    const LinkGradients& own = gradients[index];
    const float* dy = own.g != nullptr ? own.g : own.y;
    const Activation remaining = own.g != nullptr ? Activation::none : link.norm.activation;
    if (link.weight == nullptr) {
      if (x_grad != nullptr) {
        input_gradient_map(factors[index], link.norm.shape, remaining, link.raw, dy, x_grad);
      }
      return;
    }
    const auto make_raw_grad = [&](const Tile& tile, bool) {
      factors[index].input_gradient(0, remaining, link.raw, dy, tile);
    };
    PointwiseBackward pass = {.shape = link_shape(chain, index),
                              .arithmetic = chain.arithmetic,
                              .weight = link.weight,
                              .y_grad = {.make = make_raw_grad, .touches = {link.raw, dy}},
                              .weight_grad = own.weight};
    if (index == 0) {
      pass.x = {chain.x};
      pass.x_grad = x_grad;
      if (x_grad != nullptr || own.weight != nullptr) {
        pointwise_backward(pass);
      }
      return;
    }

    const ChainLink& before = chain.links[index - 1];
    const LinkGradients& theirs = gradients[index - 1];
    GradientMaps maps = gradient_maps(before, theirs.g);
    maps.addend = theirs.y;
    const ChannelAffine affine = factors[index - 1].affine();
    const GradientSums sums(parts_of(pass.shape.rows, kTileRows), pass.shape.in);
    pass.x = before.y != nullptr ? TileSource{before.y} : link_result(before, factors[index - 1]);
    pass.sink = {.take =
                     [&](const Tile& tile) {
                       sum_gradient_rows(affine, maps, tile, sums[tile.rows.begin / kTileRows]);
                     },
                 .touches = {maps.x, maps.addend, affine.to_fetch(maps.g)}};
    pointwise_backward(pass);
    factors[index - 1].take_gradient_sums(sums[0], sums.blocks(), theirs.norm_weight,
                                          theirs.norm_bias);
  }
}

}  // namespace fovea::kernels
