// For kernel 3, stride 1 and padding 1 in depth: Winograd's transform along the depth alone. Each
// of its points is a convolution of images, whose weights are few enough to stay in cache.
// Backward, it follows winograd_backward.cpp.
#include <array>

#include "fovea/kernels/conv/convolution.h"
#include "fovea/kernels/conv/volume/slices.h"

namespace fovea::kernels {
namespace {

/// For each point, the transformed slices of a round.
using Points = std::vector<Slices>;

/// A unit is a tile of slices, numbered through the batch.
class DepthTiles {
 public:
  DepthTiles(const DepthSteps& along, const VolumeShape& shape, const TakeFloats& take)
      : along_(along),
        shape_(shape),
        take_(take),
        per_volume_(parts_of(shape.depth, along.tile)),
        rounds_(shape.plane.batch * per_volume_,
                points() * shape.plane.height * shape.plane.width * shape.plane.in,
                points() * weight_floats()),
        zeros_(std::max(shape.plane.in, shape.plane.out)) {}

  const Rounds& rounds() const { return rounds_; }
  int64_t points() const { return along_.tile + 2; }
  /// Of one point.
  int64_t weight_floats() const { return shape_.plane.out * weight_row(); }

  Points take_inputs() const {
    return take_points(rounds_.longest(), shape_.plane.height * shape_.plane.width,
                       shape_.plane.in);
  }
  Points take_outputs() const {
    return take_points(rounds_.longest(), out_pixels(), shape_.plane.out);
  }
  Points take_weights() const { return take_points(1, shape_.plane.out, weight_row()); }

  std::vector<VolumePart> output(const float* y) const {
    return {{{y, out_pixels(), shape_.plane.out}}};
  }

  void spread_patches(const std::vector<VolumePart>& parts, Range round, const Points& to) const {
    transform(along_.bt, {-1, along_.tile + 1}, true, parts, round, to);
  }
  void spread_tiles(const std::vector<VolumePart>& parts, Range round, const Points& to) const {
    transform(along_.a, {0, along_.tile}, true, parts, round, to);
  }
  void gather_tiles(const Points& from, Range round, const std::vector<VolumePart>& parts,
                    const float* bias) const {
    transform(along_.at, {0, along_.tile}, false, parts, round, from, bias);
  }

  Points spread_weights(const float* weight, bool turned) const {
    Points spread = take_weights();
    transform_weights(along_.g, true, weight, turned, spread);
    return spread;
  }
  void gather_turned_weights(const Points& from, float* weight_grad) const {
    transform_weights(along_.gt, false, weight_grad, true, from);
  }

 private:
  int64_t weight_row() const { return shape_.plane.kernel * shape_.plane.kernel * shape_.plane.in; }
  int64_t out_pixels() const { return shape_.plane.out_height() * shape_.plane.out_width(); }

  /// Points lie an odd number of cache lines apart, to fall into different cache sets.
  Points take_points(int64_t slices, int64_t pixels, int64_t channels) const {
    const int64_t stride = (parts_of(slices * pixels * channels, kLineFloats) | 1) * kLineFloats;
    const float* data = take_(points() * stride);
    Points all;
    for (int64_t point = 0; point < points(); ++point) {
      all.emplace_back(data + point * stride, pixels, channels);
    }
    return all;
  }

  /// Between the points and the slices `around` each tile's first.
  void transform(DepthSteps::Step step, Range around, bool spreads,
                 const std::vector<VolumePart>& parts, Range round, const Points& transformed,
                 const float* bias = nullptr) const {
    const Slices& any = transformed.front();
    for_pixel_runs(round.size(), any.pixels, any.channels, [&](int64_t index, Range pixels) {
      // What falls outside the volume is read as zeros, and written to this.
      thread_local std::vector<float> waste;
      waste.resize(std::max(waste.size(), zeros_.size()));
      const SliceView outside = {spreads ? const_cast<float*>(zeros_.data()) : waste.data()};
      const int64_t volume = (round.begin + index) / per_volume_;
      const int64_t top = (round.begin + index) % per_volume_ * along_.tile + around.begin;
      for (const auto& [slices, first] : parts) {
        SliceMix mix = {.pixels = pixels, .channels = slices.channels, .bias = bias};
        for (int64_t place = 0; place < around.size(); ++place) {
          (spreads ? mix.from : mix.to)[place] =
              Range{0, shape_.depth}.holds(top + place)
                  ? slices.at(volume * shape_.depth + top + place)
                  : outside;
        }
        for (int64_t point = 0; point < points(); ++point) {
          (spreads ? mix.to : mix.from)[point] = transformed[point].at(index, first);
        }
        step(mix);
      }
    });
  }

  void transform_weights(DepthSteps::Step step, bool spreads, const float* weight, bool turned,
                         const Points& transformed) const {
    const Slices rows(weight, shape_.plane.out, 3 * weight_row());
    for_pixel_runs(1, shape_.plane.out, weight_row(), [&](int64_t, Range outputs) {
      SliceMix mix = {.pixels = outputs, .channels = weight_row()};
      for (int64_t tap = 0; tap < 3; ++tap) {
        (spreads ? mix.from : mix.to)[tap] = rows.at(0, (turned ? 2 - tap : tap) * weight_row());
      }
      for (int64_t point = 0; point < points(); ++point) {
        (spreads ? mix.to : mix.from)[point] = transformed[point].at(0);
      }
      step(mix);
    });
  }

  const DepthSteps& along_;
  const VolumeShape& shape_;
  const TakeFloats& take_;
  int64_t per_volume_;
  Rounds rounds_;
  std::vector<float> zeros_;
};

float* data_or_null(const Points& points, int64_t point) {
  return points.empty() ? nullptr : points[point].data;
}

}  // namespace

ConvShape tiled_shape(const VolumeShape& shape, int64_t tiles) {
  ConvShape one_point = shape.plane;
  one_point.batch = tiles;
  one_point.more_in = 0;
  one_point.keeps_tiles_small = true;
  return one_point;
}

void tiled_forward(const ConvSteps& steps, const DepthSteps& along, const VolumeForward& pass,
                   const TakeFloats& take) {
  const DepthTiles tiles(along, pass.shape, take);
  const Points weights = tiles.spread_weights(pass.weight, false);
  const Points x = tiles.take_inputs();
  const Points y = tiles.take_outputs();
  for (int64_t index = 0; index < tiles.rounds().count; ++index) {
    const Range round = tiles.rounds()[index];
    tiles.spread_patches(input_parts(pass.shape.plane, pass.x, pass.more), round, x);
    for (int64_t point = 0; point < tiles.points(); ++point) {
      conv_forward(steps, {.shape = tiled_shape(pass.shape, round.size()),
                           .x = x[point].data,
                           .weight = weights[point].data,
                           .y = y[point].data});
    }
    tiles.gather_tiles(y, round, tiles.output(pass.y), pass.bias);
  }
}

void tiled_backward(const ConvSteps& steps, const DepthSteps& along, const VolumeBackward& pass,
                    const TakeFloats& take) {
  const DepthTiles tiles(along, pass.shape, take);
  const bool for_x = pass.x_grad != nullptr;
  const bool for_weight = pass.weight_grad != nullptr;
  const Points y_grad = tiles.take_outputs();
  const Points weights = for_x ? tiles.spread_weights(pass.weight, true) : Points();
  const Points x_grad = for_x ? tiles.take_inputs() : Points();
  const Points x = for_weight ? tiles.take_inputs() : Points();
  const Points total = for_weight ? tiles.take_weights() : Points();
  float* part = for_weight && tiles.rounds().count > 1 ? take(tiles.weight_floats()) : nullptr;
  for (int64_t index = 0; index < tiles.rounds().count; ++index) {
    const Range round = tiles.rounds()[index];
    tiles.spread_patches(tiles.output(pass.y_grad), round, y_grad);
    if (for_weight) {
      tiles.spread_tiles(input_parts(pass.shape.plane, pass.x, pass.more), round, x);
    }
    for (int64_t point = 0; point < tiles.points(); ++point) {
      conv_backward(steps, {.shape = tiled_shape(pass.shape, round.size()),
                            .x = data_or_null(x, point),
                            .weight = data_or_null(weights, point),
                            .y_grad = y_grad[point].data,
                            .x_grad = data_or_null(x_grad, point),
                            .weight_grad = index == 0 ? data_or_null(total, point) : part});
      if (for_weight && index > 0) {
        add_floats(steps, part, tiles.weight_floats(), total[point].data);
      }
    }
    if (for_x) {
      tiles.gather_tiles(x_grad, round, input_parts(pass.shape.plane, pass.x_grad, pass.more_grad),
                         pass.x_grad_bias);
    }
  }
  if (for_weight) {
    tiles.gather_turned_weights(total, pass.weight_grad);
  }
}

}  // namespace fovea::kernels
