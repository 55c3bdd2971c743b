// The input's gradient is the convolution of y_grad with the turned kernel. Seen that way, x plays
// the part of that convolution's output gradient, so both gradients use one transform of y_grad.
#include <bit>

#include "fovea/kernels/conv/lookahead.h"
#include "fovea/kernels/conv/task_queue.h"
#include "fovea/kernels/conv/winograd/winograd.h"
#include "fovea/kernels/conv/winograd/winograd_pass.h"
#include "fovea/kernels/conv/workspace.h"
#include "fovea/kernels/threads.h"

namespace fovea::kernels {
namespace {

/// The planes that one task works on.
struct BackwardPlanes {
  PatchOperands patches;  ///< Of y_grad: [tiles, outputs]
  Planes x;               ///< [tiles, inputs]
  Planes x_grad;          ///< [tiles, inputs]
  Planes weights;         ///< [outputs, inputs]
  Planes weight_grad;     ///< [outputs, inputs]
};

class WinogradBackward : WinogradPass {
 public:
  WinogradBackward(const ConvSteps& all_steps, const WinogradPlan& plan, const ConvBackward& pass,
                   Workspace& scratch)
      : WinogradPass(all_steps, plan, pass.shape, Direction::backward, scratch),
        pass_(pass),
        x_(input(pass.shape, pass.x, pass.more)),
        y_grad_{pass.y_grad, out, zeros, pass.relu_result,
                pass.sample_bias_grad ? workspace.take(tiles.size() * out) : nullptr},
        x_grad_{
            whole_map(pass.x_grad, pass.shape.pixels(), x_.first.channels, pass.x_grad_epilogue()),
            whole_map(pass.more_grad, pass.shape.pixels(), x_.second.channels,
                      {.scale = pass.scale})} {}

  /// Each group of tiles has its own weight gradient. Groups depend only on the shape.
  void by_tiles() const {
    const int64_t block = rounds_operands() ? kRoundedDepth : winograd.tile > 4 ? 36 : 48;
    const int64_t weight_floats = 9 * in * out;
    const int64_t groups = tile_groups();
    const Planes weights = spread_all_weights();
    const PerThreadPlanes patches(workspace, planes(block, out));
    const PerThreadPlanes x(workspace, planes(block, in));
    const PerThreadPlanes weight_grad(workspace, weight_planes(out, in));
    float* group_grads = workspace.take(groups * weight_floats);
    const auto block_of = [&](int64_t group, int64_t index) {
      const Range share = tiles.share(group, groups);
      return group < groups ? share.share(index, parts_of(share.size(), block)) : Range{};
    };
    TaskQueue queue(groups);
    queue.run([&](int64_t group, int thread) {
      const BackwardPlanes mine = {
          {patches[thread], patches[thread]}, x[thread], x[thread], weights, weight_grad[thread]};
      const int64_t last = parts_of(tiles.share(group, groups).size(), block) - 1;
      for (int64_t index = 0; index < last; ++index) {
        differentiate_block(block_of(group, index), block_of(group, index + 1), mine, index > 0);
      }
      const int64_t next = queue.claim();
      differentiate_block(block_of(group, last), block_of(next, 0), mine, last > 0);
      if (pass_.weight_grad != nullptr) {
        winograd.gather_turned_weights(mine.weight_grad, {in, {0, out}, {0, in}}, 1, false,
                                       group_grads + group * weight_floats);
      }
      return next;
    });
    if (pass_.weight_grad != nullptr) {
      add_parts(group_grads, 1, groups, weight_floats, pass_.scale, pass_.weight_grad);
    }
  }

  void by_channels() const {
    const PlaneLayout weight_layout = weight_planes(depth_, slice_);
    const PerThreadPlanes weights(workspace, weight_layout);
    // Where a plane of the weights is used only once, its gradient takes its place.
    const PerThreadPlanes weight_grad =
        repeats_weights(plane_count() - 1) ? PerThreadPlanes(workspace, weight_layout) : weights;
    const PerThreadPlanes x(workspace, planes(round_tiles(out), slice_));
    const PerThreadPlanes x_grad(workspace, planes(round_tiles(out), slice_));
    for_slices({y_grad_, {}}, pass_.weight_grad != nullptr, in, slice_,
               [&](Range round, Range inputs, const PatchOperands& patches, int thread) {
                 differentiate_slice(
                     round, inputs,
                     {patches, x[thread], x_grad[thread], weights[thread], weight_grad[thread]});
               });
  }

  void add_tile_sums() const {
    if (pass_.sample_bias_grad != nullptr) {
      add_parts(y_grad_.tile_sums, pass_.shape.batch, tile_window.down * tile_window.across, out,
                pass_.scale, pass_.sample_bias_grad);
    }
  }

 private:
  /// A group costs as much as three more tiles. A power of two shares out evenly among threads.
  int64_t tile_groups() const {
    const int64_t groups = std::clamp<int64_t>(tiles.size() / 96, 1, 32);
    return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(groups)));
  }

  Planes spread_all_weights() const {
    const PlaneLayout layout = weight_planes(out, in);
    const Planes weights = layout.at(workspace.take(layout.floats));
    constexpr int64_t kTaskOutputs = 16;
    run_tasks(pass_.x_grad ? parts_of(out, kTaskOutputs) : 0, [&](int64_t task, int) {
      const Range outputs = Range{0, out}.piece(task, kTaskOutputs);
      winograd.spread_turned_weights(pass_.weight, {in, outputs, {0, in}},
                                     from_row(weights, outputs.begin));
    });
    return pass_.x_grad ? round_weights(weights, out, in) : weights;
  }

  void spread_x(Range some, Range inputs, const Planes& to) const {
    x_.for_parts(inputs, [&](const ImageSource& image, Range own, int64_t column) {
      winograd.spread_tiles(image, tile_window, some, own, from_column(to, column));
    });
  }

  void gather_x_grad(const Planes& from, Range some, Range inputs) const {
    x_grad_.for_parts(inputs, [&](const ImageTarget& image, Range own, int64_t column) {
      winograd.gather_tiles(from_column(from, column), tile_window, some, own, image);
    });
  }

  /// x_grad takes the place of x, plane by plane.
  void differentiate_block(Range block, Range next_block, const BackwardPlanes& mine,
                           bool accumulate) const {
    Lookahead lookahead;
    lookahead.add_pixels(pass_.y_grad, out, patch_window, next_block);
    lookahead.add_pixels(pass_.relu_result, out, patch_window, next_block);
    for (const ImageSource& x : {x_.first, x_.second}) {
      lookahead.add_pixels(x.data, x.channels, tile_window, next_block);
    }
    for (const ImageTarget& x_grad : {x_grad_.first, x_grad_.second}) {
      lookahead.add_pixels(x_grad.to_fetch(), x_grad.channels, tile_window, block);
      lookahead.add_pixels(x_grad.epilogue.residual, x_grad.channels, tile_window, block);
    }
    lookahead.spread_over(2 * plane_count());
    winograd.spread_patches(y_grad_, patch_window, block, {0, out}, mine.patches.over_channels);
    if (pass_.weight_grad != nullptr) {
      spread_x(block, {0, in}, mine.x);
    }
    for (int64_t plane = 0; plane < plane_count(); ++plane) {
      Lookahead next_plane;
      if (plane + 1 < plane_count()) {
        look_ahead_to(next_plane, mine.weights, weight_plane(plane + 1), in);
        look_ahead_to(next_plane, mine.weight_grad, weight_plane(plane + 1), in);
      }
      next_plane.spread_over(2);
      if (pass_.weight_grad != nullptr) {
        steps.multiply_transposed({.a = mine.patches.over_tiles[plane],
                                   .b = mine.x[plane],
                                   .c = mine.weight_grad[weight_plane(plane)],
                                   .rows = out,
                                   .depth = block.size(),
                                   .columns = in,
                                   .accumulate = accumulate || repeats_weights(plane),
                                   .lookaheads = {&lookahead, &next_plane}});
      }
      if (pass_.x_grad != nullptr) {
        steps.multiply({.a = mine.patches.over_channels[plane],
                        .b = mine.weights[weight_plane(plane)],
                        .c = mine.x_grad[plane],
                        .rows = block.size(),
                        .depth = out,
                        .columns = in,
                        .lookaheads = {&lookahead, &next_plane}});
      }
    }
    if (pass_.x_grad != nullptr) {
      gather_x_grad(mine.x_grad, block, {0, in});
    }
  }

  void differentiate_slice(Range round, Range inputs, const BackwardPlanes& room) const {
    BackwardPlanes mine = room;
    if (pass_.weight_grad != nullptr) {
      spread_x(round, inputs, room.x);
      mine.x = round_planes(room.x, {0, plane_count()}, round.size(), inputs.size());
    }
    for (int64_t part = 0; part < parts_of(out, depth_); ++part) {
      const WeightBlock block = {in, Range{0, out}.piece(part, depth_), inputs};
      if (pass_.x_grad != nullptr) {
        winograd.spread_turned_weights(pass_.weight, block, room.weights);
        mine.weights = round_planes(room.weights, {0, weight_plane_count()}, block.outputs.size(),
                                    inputs.size());
      }
      multiply_slice(round, block, mine);
      if (pass_.weight_grad != nullptr) {
        winograd.gather_turned_weights(mine.weight_grad, block, pass_.scale, round.begin > 0,
                                       pass_.weight_grad);
      }
    }
    if (pass_.x_grad != nullptr) {
      gather_x_grad(mine.x_grad, round, inputs);
    }
  }

  void multiply_slice(Range round, const WeightBlock& block, const BackwardPlanes& mine) const {
    const Planes over_channels = from_column(mine.patches.over_channels, block.outputs.begin);
    const Planes over_tiles = pass_.weight_grad != nullptr
                                  ? from_column(mine.patches.over_tiles, block.outputs.begin)
                                  : over_channels;
    const Range next_outputs = Range{block.outputs.end, out}.piece(0, depth_);
    Lookahead lookahead;
    lookahead.add_weights(pass_.weight, {in, next_outputs, block.inputs});
    lookahead.add_weights(pass_.weight_grad, block);
    lookahead.spread_over(2 * plane_count());
    for (int64_t plane = 0; plane < plane_count(); ++plane) {
      Lookahead next_plane;
      look_ahead_to(next_plane, over_channels, plane + 1, block.outputs.size());
      if (over_tiles.data != over_channels.data) {
        look_ahead_to(next_plane, over_tiles, plane + 1, block.outputs.size());
      }
      look_ahead_to(next_plane, mine.x, plane + 1, block.inputs.size());
      look_ahead_to(next_plane, mine.x_grad, plane + 1, block.inputs.size());
      next_plane.spread_over(2);
      if (pass_.x_grad != nullptr) {
        steps.multiply({.a = over_channels[plane],
                        .b = mine.weights[weight_plane(plane)],
                        .c = mine.x_grad[plane],
                        .rows = round.size(),
                        .depth = block.outputs.size(),
                        .columns = block.inputs.size(),
                        .accumulate = block.outputs.begin > 0,
                        .lookaheads = {&lookahead, &next_plane}});
      }
      if (pass_.weight_grad != nullptr) {
        steps.multiply_transposed({.a = over_tiles[plane],
                                   .b = mine.x[plane],
                                   .c = mine.weight_grad[weight_plane(plane)],
                                   .rows = block.outputs.size(),
                                   .depth = round.size(),
                                   .columns = block.inputs.size(),
                                   .accumulate = repeats_weights(plane),
                                   .lookaheads = {&lookahead, &next_plane}});
      }
    }
  }

  /// Going by channels, this many outputs and inputs of the weights are transformed at a time. With
  /// few tiles, moving the weights is most of the work, and long runs of inputs move fastest.
  int64_t depth_ = tiles.size() <= 16 && !rounds_operands() ? 32 : kRoundedDepth;
  int64_t slice_ = tiles.size() <= 16 ? 128 : 32;
  const ConvBackward& pass_;
  Joined<ImageSource> x_;
  ImageSource y_grad_;
  Joined<ImageTarget> x_grad_;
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
