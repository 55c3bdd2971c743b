#include "fovea/kernels/conv/direct.h"

#include <algorithm>

#include "fovea/kernels/conv/lookahead.h"
#include "fovea/kernels/conv/panel_layout.h"
#include "fovea/kernels/conv/task_queue.h"
#include "fovea/kernels/conv/workspace.h"
#include "fovea/kernels/threads.h"

namespace fovea::kernels {
namespace {

/// A block of patches, which fills most of the innermost cache.
constexpr int64_t kPatchRows = 48;
constexpr int64_t kPatchDepth = 160;
/// The depth of one product for the weights' gradient.
constexpr int64_t kGradientPixels = 2 * kRoundedDepth;

/// Of the summed axis in one product.
int64_t patch_piece(const ConvSteps& steps, int64_t depth) {
  return steps.arithmetic == Arithmetic::int16
             ? (depth <= 3 * kRoundedDepth ? 3 : 2) * kRoundedDepth
             : even_piece(steps, depth, kPatchDepth);
}

/// One panel, in place.
void round_weights(const ConvSteps& steps, const Panels& packed, int64_t depth, int64_t column) {
  const Panels panel = packed.from(steps.panel, 0, column);
  steps.round_columns(panel, depth, steps.panel, panel);
}

Window input_window(const ConvShape& shape) {
  return {.height = shape.height,
          .width = shape.width,
          .down = shape.out_height(),
          .across = shape.out_width(),
          .stride = shape.stride,
          .top = -shape.padding,
          .left = -shape.padding,
          .rows = shape.kernel,
          .columns = shape.kernel};
}

/// target[positions, channels] = patches of `image` times `weights`.
struct PatchProduct {
  const ConvSteps& steps;
  const float* image;
  int64_t channels;
  Window window;
  int64_t positions;
  Panels weights;
  Window placement;
  ImageTarget target;

  void run(Workspace& workspace) const {
    const int64_t rows = kPatchRows;
    const int64_t blocks = parts_of(positions, rows);
    // With few pixels, threads share the channels instead. Results do not depend on it.
    const int64_t wanted_slices = parts_of(4 * thread_count(), blocks);
    const int64_t columns = even_piece(
        steps, target.channels, std::min<int64_t>(512, parts_of(target.channels, wanted_slices)));
    const int64_t slices = parts_of(target.channels, columns);
    const PanelLayout patch_layout(steps, rows, kMostPatchColumns);
    const PanelLayout sum_layout(steps, rows, columns);
    const PerThread patches(workspace, patch_layout.floats);
    const PerThread sums(workspace, sum_layout.floats);
    const Range all = {0, positions};
    TaskQueue queue(blocks * slices);
    queue.run([&](int64_t task, int thread) {
      const int64_t next = slices == 1 ? queue.claim() : 0;
      multiply_block(all.piece(task % blocks, rows), slices == 1 ? all.piece(next, rows) : Range{},
                     Range{0, target.channels}.piece(task / blocks, columns),
                     patch_layout.at(patches[thread]), sum_layout.at(sums[thread]));
      return slices == 1 ? next : queue.claim();
    });
  }

  void multiply_block(Range block, Range next_block, Range outputs, const Panels& patches,
                      const Panels& sums) const {
    const Range depth = {0, window.rows * window.columns * channels};
    const int64_t piece = patch_piece(steps, depth.size());
    const int64_t parts = std::max<int64_t>(parts_of(depth.size(), piece), 1);
    Lookahead lookahead;
    if (next_block.size() > 0) {
      lookahead.add_pixels(image, channels, window, next_block);
      lookahead.add_pixels(target.epilogue.residual, target.channels, placement, block);
      lookahead.add_pixels(target.to_fetch(), target.channels, placement, block);
      lookahead.spread_over(parts);
    }
    for (int64_t part = 0; part < parts; ++part) {
      const Range columns = depth.piece(part, piece);
      if (columns.size() > 0) {
        steps.pack_patches(image, channels, window, block, columns, patches);
      }
      steps.multiply({.a = patches,
                      .b = weights.from(steps.panel, columns.begin, outputs.begin),
                      .c = sums,
                      .rows = block.size(),
                      .depth = columns.size(),
                      .columns = outputs.size(),
                      .accumulate = part > 0,
                      .lookaheads = {&lookahead}});
    }
    steps.unpack_pixels(sums, placement, block, outputs, target);
  }
};

/// Along one axis, the input pixels `phase`, `phase + stride` and so on. They all meet the same
/// kernel taps, so their gradient is a convolution of stride 1 over y_grad.
struct Phase {
  Phase(const ConvShape& shape, int64_t size, int64_t phase)
      : pixels(parts_of(size - phase, shape.stride)) {
    const int64_t lowest_tap = (phase + shape.padding) % shape.stride;
    taps = parts_of(shape.kernel - lowest_tap, shape.stride);
    highest_tap = lowest_tap + (taps - 1) * shape.stride;
    start = (phase + shape.padding - highest_tap) / shape.stride;
  }

  int64_t pixels;
  int64_t taps;         ///< 0 where the stride skips these pixels.
  int64_t highest_tap;  ///< It meets the first pixel of the window.
  int64_t start;        ///< Of the first window on y_grad.
};

/// As [window taps * out, in].
void pack_phase_weights(const ConvSteps& steps, const ConvBackward& pass, const Phase& down,
                        const Phase& across, const Panels& packed) {
  const ConvShape& shape = pass.shape;
  constexpr int64_t kTaskOutputs = 64;
  const int64_t pieces = parts_of(shape.out, kTaskOutputs);
  run_tasks(down.taps * across.taps * pieces, [&](int64_t task, int) {
    const int64_t tap = task / pieces;
    const Range outputs = Range{0, shape.out}.piece(task % pieces, kTaskOutputs);
    // The weights, seen as one small image for each output channel.
    const Window one_tap = {.height = shape.kernel,
                            .width = shape.kernel,
                            .top = down.highest_tap - tap / across.taps * shape.stride,
                            .left = across.highest_tap - tap % across.taps * shape.stride};
    for (int64_t part = 0; part < parts_of(shape.in, kMostPatchColumns); ++part) {
      const Range inputs = Range{0, shape.in}.piece(part, kMostPatchColumns);
      steps.pack_patches(pass.weight, shape.in, one_tap, outputs, inputs,
                         packed.from(steps.panel, tap * shape.out + outputs.begin, inputs.begin));
    }
  });
}

void direct_phase_gradient(const ConvSteps& steps, const ConvBackward& pass, int64_t row,
                           int64_t column) {
  const ConvShape& shape = pass.shape;
  const Phase down(shape, shape.height, row);
  const Phase across(shape, shape.width, column);
  const int64_t depth = down.taps * across.taps * shape.out;
  const PanelLayout layout(steps, depth, shape.in);
  Workspace workspace;
  const Panels weights = layout.at(workspace.take(layout.floats));
  pack_phase_weights(steps, pass, down, across, weights);
  run_tasks(steps.arithmetic == Arithmetic::int16 ? parts_of(shape.in, steps.panel) : 0,
            [&](int64_t task, int) { round_weights(steps, weights, depth, task * steps.panel); });
  PatchProduct{.steps = steps,
               .image = pass.y_grad,
               .channels = shape.out,
               .window = {shape.out_height(), shape.out_width(), down.pixels, across.pixels, 1,
                          down.start, across.start, down.taps, across.taps},
               .positions = shape.batch * down.pixels * across.pixels,
               .weights = steps.as_rounded(weights, depth),
               .placement = {shape.height, shape.width, down.pixels, across.pixels, shape.stride,
                             row, column},
               .target = whole_map(pass.x_grad, shape.pixels(), shape.in, pass.x_grad_epilogue())}
      .run(workspace);
}

/// weight_grad[out, patch] = transposed y_grad times patches. A task takes one block of it for one
/// group of pixels. The groups depend only on the shape.
class DirectWeightGradient {
 public:
  DirectWeightGradient(const ConvSteps& steps, const ConvBackward& pass)
      : steps_(steps),
        pass_(pass),
        x_window_(input_window(pass.shape)),
        y_window_(each_pixel(x_window_.down, x_window_.across)),
        outputs_{0, pass.shape.out},
        patch_{0, pass.shape.kernel * pass.shape.kernel * pass.shape.in} {}

  void run() const {
    const Range pixels = {0, pass_.shape.batch * x_window_.down * x_window_.across};
    const int64_t rows = even_piece(steps_, outputs_.size(), kMostPatchColumns);
    const int64_t columns = even_piece(steps_, patch_.size(), kMostPatchColumns);
    const int64_t across = parts_of(patch_.size(), columns);
    const int64_t blocks = parts_of(outputs_.size(), rows) * across;
    const int64_t groups = std::clamp<int64_t>(pixels.size() / 512, 1, parts_of(32, blocks));
    const int64_t weight_floats = outputs_.size() * patch_.size();
    const PanelLayout operand_layout(steps_, kGradientPixels, kMostPatchColumns);
    const PanelLayout sum_layout(steps_, rows, columns);
    Workspace workspace;
    const PerThread y_grad(workspace, operand_layout.floats);
    const PerThread patches(workspace, operand_layout.floats);
    const PerThread sums(workspace, sum_layout.floats);
    float* group_grads = groups > 1 ? workspace.take(groups * weight_floats) : pass_.weight_grad;
    run_tasks(groups * blocks, [&](int64_t task, int thread) {
      const int64_t group = task / blocks;
      const Range outputs = outputs_.piece(task % blocks / across, rows);
      const Range patch = patch_.piece(task % across, columns);
      const Product product = {.a = operand_layout.at(y_grad[thread]),
                               .b = operand_layout.at(patches[thread]),
                               .c = sum_layout.at(sums[thread]),
                               .rows = outputs.size(),
                               .columns = patch.size()};
      sum_over(pixels.share(group, groups), outputs, patch, product);
      steps_.unpack_pixels(
          product.c, each_pixel(1, outputs_.size()), outputs, patch,
          {group_grads + group * weight_floats, patch_.size(), {.scale = pass_.scale}});
    });
    if (groups > 1) {
      add_parts(group_grads, 1, groups, weight_floats, 1, pass_.weight_grad);
    }
  }

 private:
  void sum_over(Range pixels, Range outputs, Range patch, Product product) const {
    for (int64_t part = 0; part < parts_of(pixels.size(), kGradientPixels); ++part) {
      const Range block = pixels.piece(part, kGradientPixels);
      const Range next_block = pixels.piece(part + 1, kGradientPixels);
      Lookahead lookahead;
      if (next_block.size() > 0) {
        lookahead.add(pass_.y_grad + next_block.begin * outputs_.size() + outputs.begin,
                      outputs.size(), next_block.size(), outputs_.size());
        lookahead.add_pixels(pass_.x, pass_.shape.in, rows_under(patch), next_block);
      }
      steps_.pack_patches(pass_.y_grad, outputs_.size(), y_window_, block, outputs, product.a);
      steps_.pack_patches(pass_.x, pass_.shape.in, x_window_, block, patch, product.b);
      product.depth = block.size();
      product.accumulate = part > 0;
      product.lookaheads = {&lookahead};
      steps_.multiply_transposed(product);
    }
  }

  /// The rows of the window that these columns of a patch come from.
  Window rows_under(Range patch) const {
    const int64_t run = x_window_.columns * pass_.shape.in;
    Window window = x_window_;
    window.top += patch.begin / run;
    window.rows = parts_of(patch.end, run) - patch.begin / run;
    return window;
  }

  const ConvSteps& steps_;
  const ConvBackward& pass_;
  Window x_window_;
  Window y_window_;
  Range outputs_;
  Range patch_;
};

PanelLayout packed_weight_layout(const ConvSteps& steps, const ConvShape& shape) {
  return {steps, shape.kernel * shape.kernel * shape.in, shape.out};
}

}  // namespace

int64_t packed_weight_floats(const ConvSteps& steps, const ConvShape& shape) {
  return packed_weight_layout(steps, shape).floats;
}

void pack_weights(const ConvSteps& steps, const ConvShape& shape, const float* weight,
                  float* packed) {
  const Range patch = {0, shape.kernel * shape.kernel * shape.in};
  const Panels panels = packed_weight_layout(steps, shape).at(packed);
  run_tasks(parts_of(shape.out, steps.panel), [&](int64_t task, int) {
    const Range outputs = Range{0, shape.out}.piece(task, steps.panel);
    for (int64_t part = 0; part < parts_of(patch.size(), kMostPatchColumns); ++part) {
      const Range some = patch.piece(part, kMostPatchColumns);
      steps.transpose_into_panel(weight + outputs.begin * patch.size() + some.begin, patch.size(),
                                 outputs.size(), some.size(),
                                 panels.from(steps.panel, some.begin, outputs.begin).data);
    }
    round_weights(steps, panels, patch.size(), outputs.begin);
  });
}

void direct_forward(const ConvSteps& steps, const ConvForward& pass, float* packed) {
  const ConvShape& shape = pass.shape;
  Workspace workspace;
  if (packed == nullptr) {
    packed = workspace.take(packed_weight_floats(steps, shape));
    pack_weights(steps, shape, pass.weight, packed);
  }
  const Window window = input_window(shape);
  PatchProduct{.steps = steps,
               .image = pass.x,
               .channels = shape.in,
               .window = window,
               .positions = shape.batch * window.down * window.across,
               .weights = steps.as_rounded(packed_weight_layout(steps, shape).at(packed),
                                           shape.kernel * shape.kernel * shape.in),
               .placement = each_pixel(window.down, window.across),
               .target = whole_map(pass.y, shape.out_pixels(), shape.out, pass.epilogue)}
      .run(workspace);
}

void direct_backward(const ConvSteps& steps, const ConvBackward& pass) {
  const ConvShape& shape = pass.shape;
  if (pass.sample_bias_grad != nullptr) {
    add_parts(pass.y_grad, shape.batch, shape.out_height() * shape.out_width(), shape.out,
              pass.scale, pass.sample_bias_grad);
  }
  if (pass.weight_grad != nullptr) {
    DirectWeightGradient(steps, pass).run();
  }
  if (pass.x_grad != nullptr) {
    for (int64_t row = 0; row < std::min(shape.stride, shape.height); ++row) {
      for (int64_t column = 0; column < std::min(shape.stride, shape.width); ++column) {
        direct_phase_gradient(steps, pass, row, column);
      }
    }
  }
}

}  // namespace fovea::kernels
