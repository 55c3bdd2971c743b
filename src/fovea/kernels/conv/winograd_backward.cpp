// The input's gradient is the convolution of y_grad with the turned kernel. Seen that way, x plays
// the part of that convolution's output gradient, so both gradients use one transform of y_grad.
#include <bit>

#include "fovea/kernels/conv/lookahead.h"
#include "fovea/kernels/conv/task_queue.h"
#include "fovea/kernels/conv/winograd.h"
#include "fovea/kernels/conv/winograd_layout.h"
#include "fovea/kernels/conv/workspace.h"
#include "fovea/kernels/threads.h"

namespace fovea::kernels {
namespace {

/// The planes that one task works on.
struct BackwardPlanes {
  Planes patches;      ///< Of y_grad: [tiles, outputs]
  Planes x;            ///< [tiles, inputs]
  Planes x_grad;       ///< [tiles, inputs]
  Planes weights;      ///< [outputs, inputs]
  Planes weight_grad;  ///< [outputs, inputs]
};

class WinogradBackward : WinogradLayout {
 public:
  WinogradBackward(const ConvSteps& all_steps, const WinogradPlan& plan, const ConvBackward& pass,
                   Workspace& workspace)
      : WinogradLayout(all_steps, plan, pass.shape, Direction::backward),
        pass_(pass),
        in_(pass.shape.in),
        out_(pass.shape.out),
        workspace_(workspace),
        x_{pass.x, in_, workspace.zeros(std::max(in_, out_))},
        y_grad_{pass.y_grad, out_, x_.zeros, pass.relu_result,
                pass.sample_bias_grad ? workspace.take(tiles.size() * out_) : nullptr},
        x_grad_{pass.x_grad, in_, {.scale = pass.scale}} {}

  /// Each group of tiles has its own weight gradient. Groups depend only on the shape.
  void by_tiles() const {
    const int64_t block = winograd.tile > 4 ? 36 : 48;
    const int64_t weight_floats = 9 * in_ * out_;
    const int64_t groups = tile_groups();
    const PlaneLayout weight_layout = weight_planes(out_, in_);
    const PlaneLayout patch_layout = planes(block, out_);
    const PlaneLayout x_layout = planes(block, in_);
    const Planes weights = spread_all_weights(weight_layout);
    const PerThread patches(workspace_, patch_layout.floats);
    const PerThread x(workspace_, x_layout.floats);
    const PerThread weight_grad(workspace_, weight_layout.floats);
    float* group_grads = workspace_.take(groups * weight_floats);
    const auto block_of = [&](int64_t group, int64_t index) {
      const Range share = tiles.share(group, groups);
      return group < groups ? share.share(index, parts_of(share.size(), block)) : Range{};
    };
    TaskQueue queue(groups);
    queue.run([&](int64_t group, int thread) {
      const BackwardPlanes mine = {patch_layout.at(patches[thread]), x_layout.at(x[thread]),
                                   x_layout.at(x[thread]), weights,
                                   weight_layout.at(weight_grad[thread])};
      const int64_t last = parts_of(tiles.share(group, groups).size(), block) - 1;
      for (int64_t index = 0; index < last; ++index) {
        differentiate_block(block_of(group, index), block_of(group, index + 1), mine, index > 0);
      }
      const int64_t next = queue.claim();
      differentiate_block(block_of(group, last), block_of(next, 0), mine, last > 0);
      if (pass_.weight_grad != nullptr) {
        winograd.gather_turned_weights(mine.weight_grad, {in_, {0, out_}, {0, in_}}, 1, false,
                                       group_grads + group * weight_floats);
      }
      return next;
    });
    if (pass_.weight_grad != nullptr) {
      add_parts(group_grads, 1, groups, weight_floats, pass_.scale, pass_.weight_grad);
    }
  }

  void by_channels() const {
    const int64_t rows = parts_of(tiles.size(), rounds(out_));
    const int64_t columns = slice(in_, slice_);
    const PlaneLayout patch_layout = planes(rows, out_);
    const PlaneLayout weight_layout = weight_planes(depth_, columns);
    const PlaneLayout x_layout = planes(rows, columns);
    const Planes patches = patch_layout.at(workspace_.take(patch_layout.floats));
    const PerThread weights(workspace_, weight_layout.floats);
    // Where a plane of the weights is used only once, its gradient takes its place.
    const PerThread weight_grad =
        repeats_weights(plane_count() - 1) ? PerThread(workspace_, weight_layout.floats) : weights;
    const PerThread x(workspace_, x_layout.floats);
    const PerThread x_grad(workspace_, x_layout.floats);
    for (int64_t index = 0; index < rounds(out_); ++index) {
      const Range round = tiles.share(index, rounds(out_));
      spread_patches_together(y_grad_, round, patches);
      run_tasks(parts_of(in_, columns), [&](int64_t task, int thread) {
        differentiate_slice(
            round, Range{0, in_}.piece(task, columns),
            {patches, x_layout.at(x[thread]), x_layout.at(x_grad[thread]),
             weight_layout.at(weights[thread]), weight_layout.at(weight_grad[thread])});
      });
    }
  }

  void add_tile_sums() const {
    if (pass_.sample_bias_grad != nullptr) {
      add_parts(y_grad_.tile_sums, pass_.shape.batch, tile_window.down * tile_window.across, out_,
                pass_.scale, pass_.sample_bias_grad);
    }
  }

 private:
  /// A group costs as much as three more tiles. A power of two shares out evenly among threads.
  int64_t tile_groups() const {
    const int64_t groups = std::clamp<int64_t>(tiles.size() / 96, 1, 32);
    return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(groups)));
  }

  Planes spread_all_weights(const PlaneLayout& layout) const {
    const Planes weights = layout.at(workspace_.take(layout.floats));
    constexpr int64_t kTaskOutputs = 16;
    run_tasks(pass_.x_grad ? parts_of(out_, kTaskOutputs) : 0, [&](int64_t task, int) {
      const Range outputs = Range{0, out_}.piece(task, kTaskOutputs);
      winograd.spread_turned_weights(pass_.weight, {in_, outputs, {0, in_}},
                                     from_row(weights, outputs.begin));
    });
    return weights;
  }

  /// x_grad takes the place of x, plane by plane.
  void differentiate_block(Range block, Range next_block, const BackwardPlanes& mine,
                           bool accumulate) const {
    Lookahead lookahead;
    lookahead.add_pixels(pass_.y_grad, out_, patch_window, next_block);
    lookahead.add_pixels(pass_.relu_result, out_, patch_window, next_block);
    lookahead.add_pixels(pass_.x, in_, tile_window, next_block);
    lookahead.add_pixels(pass_.x_grad, in_, tile_window, block);
    lookahead.spread_over(2 * plane_count());
    winograd.spread_patches(y_grad_, patch_window, block, mine.patches);
    if (pass_.weight_grad != nullptr) {
      winograd.spread_tiles(x_, tile_window, block, {0, in_}, mine.x);
    }
    for (int64_t plane = 0; plane < plane_count(); ++plane) {
      if (pass_.weight_grad != nullptr) {
        steps.multiply_transposed({.a = mine.patches[plane],
                                   .b = mine.x[plane],
                                   .c = mine.weight_grad[weight_plane(plane)],
                                   .rows = out_,
                                   .depth = block.size(),
                                   .columns = in_,
                                   .accumulate = accumulate || repeats_weights(plane),
                                   .lookahead = &lookahead});
      }
      if (pass_.x_grad != nullptr) {
        steps.multiply({.a = mine.patches[plane],
                        .b = mine.weights[weight_plane(plane)],
                        .c = mine.x_grad[plane],
                        .rows = block.size(),
                        .depth = out_,
                        .columns = in_,
                        .lookahead = &lookahead});
      }
    }
    if (pass_.x_grad != nullptr) {
      winograd.gather_tiles(mine.x_grad, tile_window, block, {0, in_}, x_grad_);
    }
  }

  void differentiate_slice(Range round, Range inputs, const BackwardPlanes& mine) const {
    if (pass_.weight_grad != nullptr) {
      winograd.spread_tiles(x_, tile_window, round, inputs, mine.x);
    }
    for (int64_t part = 0; part < parts_of(out_, depth_); ++part) {
      const WeightBlock block = {in_, Range{0, out_}.piece(part, depth_), inputs};
      if (pass_.x_grad != nullptr) {
        winograd.spread_turned_weights(pass_.weight, block, mine.weights);
      }
      multiply_slice(round, block, mine);
      if (pass_.weight_grad != nullptr) {
        winograd.gather_turned_weights(mine.weight_grad, block, pass_.scale, round.begin > 0,
                                       pass_.weight_grad);
      }
    }
    if (pass_.x_grad != nullptr) {
      winograd.gather_tiles(mine.x_grad, tile_window, round, inputs, x_grad_);
    }
  }

  void multiply_slice(Range round, const WeightBlock& block, const BackwardPlanes& mine) const {
    const Planes some = from_column(mine.patches, block.outputs.begin);
    const Range next_outputs = Range{block.outputs.end, out_}.piece(0, depth_);
    Lookahead lookahead;
    lookahead.add_weights(pass_.weight, {in_, next_outputs, block.inputs});
    lookahead.add_weights(pass_.weight_grad, block);
    lookahead.spread_over(2 * plane_count());
    for (int64_t plane = 0; plane < plane_count(); ++plane) {
      if (pass_.x_grad != nullptr) {
        steps.multiply({.a = some[plane],
                        .b = mine.weights[weight_plane(plane)],
                        .c = mine.x_grad[plane],
                        .rows = round.size(),
                        .depth = block.outputs.size(),
                        .columns = block.inputs.size(),
                        .accumulate = block.outputs.begin > 0,
                        .lookahead = &lookahead});
      }
      if (pass_.weight_grad != nullptr) {
        steps.multiply_transposed({.a = some[plane],
                                   .b = mine.x[plane],
                                   .c = mine.weight_grad[weight_plane(plane)],
                                   .rows = block.outputs.size(),
                                   .depth = round.size(),
                                   .columns = block.inputs.size(),
                                   .accumulate = repeats_weights(plane),
                                   .lookahead = &lookahead});
      }
    }
  }

  /// Going by channels, this many outputs and inputs of the weights are transformed at a time. With
  /// few tiles, moving the weights is most of the work, and long runs of inputs move fastest.
  int64_t depth_ = tiles.size() <= 16 ? 32 : 64;
  int64_t slice_ = tiles.size() <= 16 ? 128 : 32;
  const ConvBackward& pass_;
  int64_t in_;
  int64_t out_;
  Workspace& workspace_;
  ImageSource x_;
  ImageSource y_grad_;
  ImageTarget x_grad_;
};

}  // namespace

void winograd_backward(const ConvSteps& steps, const WinogradPlan& plan, const ConvBackward& pass) {
  Workspace workspace;
  const WinogradBackward backward(steps, plan, pass, workspace);
  if (plan.by_tiles) {
    backward.by_tiles();
  } else {
    backward.by_channels();
  }
  backward.add_tile_sums();
}

}  // namespace fovea::kernels
