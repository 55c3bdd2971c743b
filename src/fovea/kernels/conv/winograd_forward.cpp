#include "fovea/kernels/conv/lookahead.h"
#include "fovea/kernels/conv/task_queue.h"
#include "fovea/kernels/conv/winograd.h"
#include "fovea/kernels/conv/winograd_layout.h"
#include "fovea/kernels/conv/workspace.h"
#include "fovea/kernels/threads.h"

namespace fovea::kernels {
namespace {

constexpr int64_t kForwardBlockTiles = 24;
/// Going by channels, this many inputs and outputs of the weights are transformed at a time.
constexpr int64_t kForwardDepth = 64;
constexpr int64_t kForwardSlice = 32;

class WinogradForward : WinogradLayout {
 public:
  WinogradForward(const ConvSteps& all_steps, const WinogradPlan& plan, const ConvForward& pass,
                  Workspace& workspace)
      : WinogradLayout(all_steps, plan, pass.shape, Direction::forward),
        weight_(pass.weight),
        in_(pass.shape.in),
        out_(pass.shape.out),
        workspace_(workspace),
        x_{pass.x, in_, workspace.zeros(in_)},
        y_{pass.y, out_, pass.epilogue} {}

  void by_tiles(float* transformed) const {
    const Planes weights = weight_planes(in_, out_).at(transformed);
    const int64_t block = kForwardBlockTiles;
    const PlaneLayout layout = planes(block, std::max(in_, out_));
    const PerThread scratch(workspace_, layout.floats + layout.plane_stride);
    TaskQueue queue(parts_of(tiles.size(), block));
    queue.run([&](int64_t task, int thread) {
      const int64_t next = queue.claim();
      // Each product overwrites the plane that the one before it has read, which is still in cache.
      const Planes sums = layout.at(scratch[thread]);
      convolve_block(tiles.piece(task, block), tiles.piece(next, block), weights,
                     sums.offset(layout.plane_stride), sums);
      return next;
    });
  }

  void by_channels() const {
    const int64_t rows = parts_of(tiles.size(), rounds(in_));
    const int64_t columns = slice(out_, kForwardSlice);
    const PlaneLayout patch_layout = planes(rows, in_);
    const PlaneLayout weight_layout = weight_planes(kForwardDepth, columns);
    const PlaneLayout sum_layout = planes(rows, columns);
    const Planes patches = patch_layout.at(workspace_.take(patch_layout.floats));
    const PerThread weights(workspace_, weight_layout.floats);
    const PerThread sums(workspace_, sum_layout.floats);
    for (int64_t index = 0; index < rounds(in_); ++index) {
      const Range round = tiles.share(index, rounds(in_));
      spread_patches_together(x_, round, patches);
      run_tasks(parts_of(out_, columns), [&](int64_t task, int thread) {
        convolve_slice(round, Range{0, out_}.piece(task, columns), patches,
                       weight_layout.at(weights[thread]), sum_layout.at(sums[thread]));
      });
    }
  }

 private:
  void convolve_block(Range block, Range next_block, const Planes& weights, const Planes& patches,
                      const Planes& sums) const {
    Lookahead lookahead;
    lookahead.add_pixels(x_.data, in_, patch_window, next_block);
    lookahead.add_pixels(y_.epilogue.residual, out_, tile_window, block);
    lookahead.add_pixels(y_.data, out_, tile_window, block);
    lookahead.spread_over(plane_count());
    winograd.spread_patches(x_, patch_window, block, patches);
    for (int64_t plane = 0; plane < plane_count(); ++plane) {
      steps.multiply({.a = patches[plane],
                      .b = weights[weight_plane(plane)],
                      .c = sums[plane],
                      .rows = block.size(),
                      .depth = in_,
                      .columns = out_,
                      .lookahead = &lookahead});
    }
    winograd.gather_tiles(sums, tile_window, block, {0, out_}, y_);
  }

  void convolve_slice(Range round, Range outputs, const Planes& patches, const Planes& weights,
                      const Planes& sums) const {
    for (int64_t part = 0; part < parts_of(in_, kForwardDepth); ++part) {
      const Range inputs = Range{0, in_}.piece(part, kForwardDepth);
      const Planes some = from_column(patches, inputs.begin);
      Lookahead lookahead;
      lookahead.add_weights(weight_, {in_, outputs, Range{0, in_}.piece(part + 1, kForwardDepth)});
      lookahead.spread_over(plane_count());
      winograd.spread_weights(weight_, {in_, outputs, inputs}, weights);
      for (int64_t plane = 0; plane < plane_count(); ++plane) {
        steps.multiply({.a = some[plane],
                        .b = weights[weight_plane(plane)],
                        .c = sums[plane],
                        .rows = round.size(),
                        .depth = inputs.size(),
                        .columns = outputs.size(),
                        .accumulate = part > 0,
                        .lookahead = &lookahead});
      }
    }
    winograd.gather_tiles(sums, tile_window, round, outputs, y_);
  }

  const float* weight_;
  int64_t in_;
  int64_t out_;
  Workspace& workspace_;
  ImageSource x_;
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
