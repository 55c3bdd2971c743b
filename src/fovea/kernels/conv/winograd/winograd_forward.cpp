#include "fovea/kernels/conv/lookahead.h"
#include "fovea/kernels/conv/task_queue.h"
#include "fovea/kernels/conv/winograd/winograd.h"
#include "fovea/kernels/conv/winograd/winograd_pass.h"
#include "fovea/kernels/conv/workspace.h"
#include "fovea/kernels/threads.h"

namespace fovea::kernels {
namespace {

constexpr int64_t kForwardBlockTiles = 24;
/// Going by channels, this many inputs and outputs of the weights are transformed at a time.
constexpr int64_t kForwardDepth = kRoundedDepth;
constexpr int64_t kForwardSlice = 32;

class WinogradForward : WinogradPass {
 public:
  WinogradForward(const ConvSteps& all_steps, const WinogradPlan& plan, const ConvForward& pass,
                  Workspace& scratch)
      : WinogradPass(all_steps, plan, pass.shape, Direction::forward, scratch),
        weight_(pass.weight),
        x_(input(pass.shape, pass.x, pass.more)),
        y_(whole_map(pass.y, pass.shape.out_pixels(), out, pass.epilogue)) {}

  void by_tiles(float* transformed) const {
    const Planes weights = as_rounded(weight_planes(in, out).at(transformed), in);
    // Narrow 16-bit products are so short that starting them shows.
    const int64_t block =
        (rounds_operands() && std::max(in, out) <= kRoundedDepth ? 2 : 1) * kForwardBlockTiles;
    const PlaneLayout layout = planes(block, std::max(in, out));
    const PerThread scratch(workspace, layout.floats + layout.plane_stride);
    TaskQueue queue(parts_of(tiles.size(), block));
    queue.run([&](int64_t task, int thread) {
      const int64_t next = queue.claim();
      // Each product overwrites the plane that the one before it has read, which is still in cache.
      const Planes sums = layout.at(scratch[thread]);
      convolve_block(tiles.piece(task, block), tiles.piece(next, block), weights,
                     layout.at(scratch[thread] + layout.plane_stride), sums);
      return next;
    });
  }

  void by_channels() const {
    const PerThreadPlanes weights(workspace, weight_planes(kForwardDepth, kForwardSlice));
    const PerThreadPlanes sums(workspace, planes(round_tiles(in), kForwardSlice));
    for_slices(x_, false, out, kForwardSlice,
               [&](Range round, Range outputs, const PatchOperands& patches, int thread) {
                 convolve_slice(round, outputs, patches.over_channels, weights[thread],
                                sums[thread]);
               });
  }

 private:
  void convolve_block(Range block, Range next_block, const Planes& weights, const Planes& patches,
                      const Planes& sums) const {
    Lookahead lookahead;
    for (const ImageSource& x : {x_.first, x_.second}) {
      lookahead.add_pixels(x.data, x.channels, patch_window, next_block);
    }
    lookahead.add_pixels(y_.epilogue.residual, out, tile_window, block);
    lookahead.add_pixels(y_.to_fetch(), out, tile_window, block);
    lookahead.spread_over(plane_count());
    spread_patches(x_, block, {0, in}, patches);
    for (int64_t plane = 0; plane < plane_count(); ++plane) {
      steps.multiply({.a = patches[plane],
                      .b = weights[weight_plane(plane)],
                      .c = sums[plane],
                      .rows = block.size(),
                      .depth = in,
                      .columns = out,
                      .lookaheads = {&lookahead}});
    }
    winograd.gather_tiles(sums, tile_window, block, {0, out}, y_);
  }

  void convolve_slice(Range round, Range outputs, const Planes& patches, const Planes& room,
                      const Planes& sums) const {
    for (int64_t part = 0; part < parts_of(in, kForwardDepth); ++part) {
      const Range inputs = Range{0, in}.piece(part, kForwardDepth);
      const Planes some = from_column(patches, inputs.begin);
      Lookahead lookahead;
      lookahead.add_weights(weight_, {in, outputs, Range{0, in}.piece(part + 1, kForwardDepth)});
      lookahead.spread_over(plane_count());
      winograd.spread_weights(weight_, {in, outputs, inputs}, room);
      const Planes weights =
          round_planes(room, {0, weight_plane_count()}, inputs.size(), outputs.size());
      for (int64_t plane = 0; plane < plane_count(); ++plane) {
        Lookahead next_plane;
        look_ahead_to(next_plane, some, plane + 1, inputs.size());
        look_ahead_to(next_plane, sums, plane + 1, outputs.size());
        steps.multiply({.a = some[plane],
                        .b = weights[weight_plane(plane)],
                        .c = sums[plane],
                        .rows = round.size(),
                        .depth = inputs.size(),
                        .columns = outputs.size(),
                        .accumulate = part > 0,
                        .lookaheads = {&lookahead, &next_plane}});
      }
    }
    winograd.gather_tiles(sums, tile_window, round, outputs, y_);
  }

  const float* weight_;
  Joined<ImageSource> x_;
  ImageTarget y_;
};

}  // namespace

int64_t transformed_weight_floats(const ConvSteps& steps, const WinogradPlan& plan,
                                  const ConvShape& shape) {
  return WinogradLayout(steps, plan, shape, Direction::forward)
      .weight_planes(shape.in, shape.out)
      .floats;
}

void transform_weights(const ConvSteps& steps, const WinogradPlan& plan, const ConvShape& shape,
                       const float* weight, float* transformed) {
  const WinogradLayout layout(steps, plan, shape, Direction::forward);
  const Planes planes = layout.weight_planes(shape.in, shape.out).at(transformed);
  run_tasks(parts_of(shape.out, steps.panel), [&](int64_t task, int) {
    const Range outputs = Range{0, shape.out}.piece(task, steps.panel);
    layout.winograd.spread_weights(weight, {shape.in, outputs, {0, shape.in}},
                                   layout.from_column(planes, outputs.begin));
  });
  layout.round_weights(planes, shape.in, shape.out);
}

void winograd_forward(const ConvSteps& steps, const WinogradPlan& plan, const ConvForward& pass,
                      float* transformed) {
  Workspace workspace;
  const WinogradForward forward(steps, plan, pass, workspace);
  if (!plan.by_tiles) {
    forward.by_channels();
    return;
  }
  if (transformed == nullptr) {
    transformed = workspace.take(transformed_weight_floats(steps, plan, pass.shape));
    transform_weights(steps, plan, pass.shape, pass.weight, transformed);
  }
  forward.by_tiles(transformed);
}

}  // namespace fovea::kernels
