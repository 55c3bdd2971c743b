#include <algorithm>
#include <bit>

#include "fovea/kernels/conv/meter.h"
#include "fovea/kernels/conv/task_queue.h"
#include "fovea/kernels/conv/workspace.h"
#include "fovea/kernels/pointwise/blocks.h"

namespace fovea::kernels {
namespace {

/// The output channels of one step.
constexpr int64_t kStepOutputs = 128;
constexpr int64_t kMostTaskInputs = 256;

/// Each group of rows has a weight gradient of its own, which costs a few passes over it.
int64_t row_groups(const PointwiseShape& shape) {
  constexpr int64_t kFewestRows = 768;
  constexpr int64_t kMostFloats = 2 << 20;
  const int64_t groups = std::min(shape.rows / kFewestRows, kMostFloats / (shape.in * shape.out));
  return static_cast<int64_t>(std::bit_floor<uint64_t>(std::clamp<int64_t>(groups, 1, 64)));
}

/// Where x's side is the wider, two tiles of all its maps would outgrow the cache.
int64_t backward_block_rows(const PointwiseShape& shape) {
  return shape.in > kStepOutputs && shape.out <= kStepOutputs ? kTileRows : 2 * kTileRows;
}

/// y_grad is made once for each slice, so there are as few as keep all threads busy to the end.
int64_t slice_inputs(const ConvSteps& steps, int64_t in, int64_t groups) {
  int64_t slices = parts_of(in, kMostTaskInputs);
  while (groups * slices < 4 * thread_count() && groups * slices % thread_count() != 0) {
    ++slices;
  }
  return even_piece(steps, in, parts_of(in, slices));
}

/// A task takes a group of rows and a slice of the input channels. It goes through the group's
/// blocks, and for each through the output channels. Every such step makes its part of y_grad once,
/// for both products. Only the slices follow the number of threads, and no sum runs across them.
class BackwardPass {
 public:
  BackwardPass(const PointwiseBackward& pass, Workspace& workspace)
      : pass_(pass),
        shape_(pass.shape),
        target_(whole_map(pass.x_grad, shape_.rows, shape_.in,
                          {.residual = pass.addend, .scale = pass.scale})),
        x_steps_(steps_for_depth(pass.arithmetic, shape_.out)),
        weight_steps_(steps_for_depth(pass.arithmetic, shape_.rows)),
        wants_x_(pass.x_grad != nullptr || pass.sink.take),
        rows_(backward_block_rows(shape_)),
        groups_(row_groups(shape_)),
        slice_(slice_inputs(x_steps_, shape_.in, groups_)),
        slices_(parts_of(shape_.in, slice_)),
        x_layout_(x_steps_, rows_ + kTileRows, slice_),
        y_layout_(x_steps_, rows_ + kTileRows, kStepOutputs),
        rounded_layout_(rows_ + kTileRows, kStepOutputs),
        weight_layout_(x_steps_, shape_.out, slice_),
        x_(workspace, x_layout_.floats),
        x_grad_(workspace, x_layout_.floats),
        y_grad_(workspace, y_layout_.floats),
        rounded_(workspace, rounded_layout_.floats),
        weight_grad_(workspace, weight_layout_.floats),
        group_weight_grads_(groups_ > 1 ? workspace.take(groups_ * shape_.out * shape_.in)
                                        : pass.weight_grad),
        group_bias_grads_(workspace.take(groups_ * shape_.out)),
        weights_(wants_x_ ? packed_weights(workspace) : Panels{}) {}

  void run() const {
    TaskQueue queue(groups_ * slices_);
    queue.run([&](int64_t task, int thread) {
      Step now = first_step(task);
      if (now.x.channels.begin == 0) {
        std::fill_n(group_bias_grads_ + now.group * shape_.out, shape_.out, 0.F);
      }
      while (now.x.rows.end < now.group_rows.end || now.y.channels.end < shape_.out) {
        const Step next = after(now);
        multiply(now, next, thread);
        now = next;
      }
      const int64_t next_task = queue.claim();
      multiply(now, first_step(next_task), thread);
      return next_task;
    });
    if (pass_.weight_grad != nullptr && groups_ > 1) {
      add_parts(group_weight_grads_, 1, groups_, shape_.out * shape_.in, 1, pass_.weight_grad);
    }
    if (pass_.bias_grad != nullptr) {
      add_parts(group_bias_grads_, 1, groups_, shape_.out, pass_.scale, pass_.bias_grad);
    }
  }

 private:
  struct Step {
    int64_t group = 0;
    Range group_rows;
    MapBlock x;
    MapBlock y;
  };

  Panels packed_weights(Workspace& workspace) const {
    const PanelLayout layout(x_steps_, shape_.out, shape_.in);
    const Panels rounded =
        x_steps_.as_rounded(layout.at(workspace.take(layout.floats)), shape_.out);
    const int64_t across = parts_of(shape_.in, kStepOutputs);
    run_tasks(parts_of(shape_.out, kTileRows) * across, [&](int64_t task, int thread) {
      const Range outputs = Range{0, shape_.out}.piece(task / across, kTileRows);
      const Range inputs = Range{0, shape_.in}.piece(task % across, kStepOutputs);
      const Panels place = {rounded.from(x_steps_.panel, outputs.begin, inputs.begin).data,
                            layout.panel_stride};
      // Rounded rows lie closer together, so floats would reach into the next task's place.
      const Panels copy =
          rounded.form == Panels::Form::floats ? place : y_layout_.at(y_grad_[thread]);
      make_block(x_steps_, {pass_.weight}, {shape_.in, outputs, inputs}, true, copy);
      if (copy.data != place.data) {
        x_steps_.round_block(copy, outputs.size(), inputs.size(), {}, place);
      }
    });
    return rounded;
  }

  /// The last block of a group takes along what would not fill a tile.
  Step block_at(Step step, int64_t row) const {
    const int64_t end = step.group_rows.end;
    step.x.rows = {row, end - row < rows_ + kTileRows ? end : row + rows_};
    step.y = {shape_.out, step.x.rows, Range{0, shape_.out}.piece(0, kStepOutputs)};
    return step;
  }

  /// Empty past the last task.
  Step first_step(int64_t task) const {
    if (task >= groups_ * slices_) {
      return {};
    }
    const Range tiles = Range{0, parts_of(shape_.rows, kTileRows)}.share(task / slices_, groups_);
    const Range rows = {tiles.begin * kTileRows, std::min(tiles.end * kTileRows, shape_.rows)};
    const Range inputs = Range{0, shape_.in}.piece(task % slices_, slice_);
    return block_at({task / slices_, rows, {shape_.in, {}, inputs}}, rows.begin);
  }

  Step after(Step step) const {
    if (step.y.channels.end == shape_.out) {
      return block_at(step, step.x.rows.end);
    }
    step.y.channels = Range{step.y.channels.end, shape_.out}.piece(0, kStepOutputs);
    return step;
  }

  bool weights_stream() const { return 2 * shape_.out * slice_ > kMostResidentFloats; }

  void multiply(const Step& now, const Step& next, int thread) const {
    const bool wants_weight = pass_.weight_grad != nullptr;
    Lookahead maps;
    fetch_ahead(maps, pass_.y_grad, next.y);
    if (wants_weight && next.y.channels.begin == 0) {
      fetch_ahead(maps, pass_.x, next.x);
    }
    if (next.y.channels.end == shape_.out) {
      fetch_ahead(maps, pass_.sink.touches, next.x);
      fetch_ahead(maps, TouchedMaps{pass_.addend, target_.to_fetch()}, next.x);
    }
    maps.spread_over(wants_x_ && wants_weight ? 2 : 1);

    const bool first_slice = now.x.channels.begin == 0;
    const Panels y_grad = y_layout_.at(y_grad_[thread]);
    make_block(x_steps_, pass_.y_grad, now.y, first_slice, y_grad);
    if (pass_.bias_grad != nullptr && first_slice) {
      add_channel_sums(x_steps_, y_grad, now.y, group_bias_grads_ + now.group * shape_.out);
    }
    // The sink may overwrite what x is made from.
    if (wants_weight && now.y.channels.begin == 0) {
      const Panels x = x_layout_.at(x_[thread]);
      make_block(x_steps_, pass_.x, now.x, true, x);
      weight_steps_.round_columns(x, now.x.rows.size(), now.x.channels.size(), x);
    }
    if (wants_x_) {
      add_to_x_grad(now, y_grad, maps, thread);
    }
    if (wants_weight) {
      add_to_weight_grad(now, next, y_grad, maps, thread);
    }
  }

  void add_to_x_grad(const Step& now, const Panels& y_grad, Lookahead& maps, int thread) const {
    const Range outputs = now.y.channels;
    Lookahead weight_grad;
    if (weights_stream() && pass_.weight_grad != nullptr) {
      fetch_ahead(weight_grad, x_steps_, weight_layout_.at(weight_grad_[thread]), outputs,
                  {0, now.x.channels.size()});
    }
    const Panels sums = x_layout_.at(x_grad_[thread]);
    x_steps_.multiply({.a = x_steps_.round_rows(y_grad, now.y.rows.size(), outputs.size(),
                                                rounded_layout_.at(rounded_[thread])),
                       .b = weights_.from(x_steps_.panel, outputs.begin, now.x.channels.begin),
                       .c = sums,
                       .rows = now.x.rows.size(),
                       .depth = outputs.size(),
                       .columns = now.x.channels.size(),
                       .accumulate = outputs.begin > 0,
                       .lookaheads = {&maps, &weight_grad}});
    if (outputs.end == shape_.out) {
      finish_block(x_steps_, sums, now.x, pass_.sink, each_pixel(1, shape_.rows), target_);
    }
  }

  /// Rounds `y_grad` in place.
  void add_to_weight_grad(const Step& now, const Step& next, const Panels& y_grad, Lookahead& maps,
                          int thread) const {
    const Range outputs = now.y.channels;
    const int64_t rows = now.y.rows.size();
    Lookahead weights;
    if (weights_stream() && wants_x_) {
      fetch_ahead(weights, x_steps_, weights_, next.y.channels, next.x.channels);
    }
    const Panels sums =
        weight_layout_.at(weight_grad_[thread]).from(weight_steps_.panel, outputs.begin, 0);
    weight_steps_.multiply_transposed(
        {.a = weight_steps_.round_columns(y_grad, rows, outputs.size(), y_grad),
         .b = weight_steps_.as_rounded(x_layout_.at(x_[thread]), rows),
         .c = sums,
         .rows = outputs.size(),
         .depth = rows,
         .columns = now.x.channels.size(),
         .accumulate = now.x.rows.begin > now.group_rows.begin,
         .lookaheads = {&maps, &weights}});
    if (now.x.rows.end == now.group_rows.end) {
      float* target = group_weight_grads_ + now.group * shape_.out * shape_.in;
      weight_steps_.unpack_pixels(sums, each_pixel(1, shape_.out), outputs, now.x.channels,
                                  {target, shape_.in, {.scale = pass_.scale}});
    }
  }

  const PointwiseBackward& pass_;
  PointwiseShape shape_;
  ImageTarget target_;
  const ConvSteps& x_steps_;
  const ConvSteps& weight_steps_;
  bool wants_x_;
  int64_t rows_;
  int64_t groups_;
  int64_t slice_;
  int64_t slices_;
  PanelLayout x_layout_;
  PanelLayout y_layout_;
  RoundedRowsLayout rounded_layout_;
  PanelLayout weight_layout_;
  PerThread x_;
  PerThread x_grad_;
  PerThread y_grad_;
  PerThread rounded_;
  PerThread weight_grad_;
  float* group_weight_grads_;
  float* group_bias_grads_;
  Panels weights_;
};

}  // namespace

void pointwise_backward(const PointwiseBackward& pass) {
  const int64_t flops = 2 * pass.shape.rows * pass.shape.in * pass.shape.out;
  count_product_flops(pass.x_grad != nullptr || pass.sink.take ? flops : 0);
  count_product_flops(pass.weight_grad != nullptr ? flops : 0);
  Workspace workspace;
  BackwardPass(pass, workspace).run();
}

}  // namespace fovea::kernels
