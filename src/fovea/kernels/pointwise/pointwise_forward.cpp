#include <algorithm>

#include "fovea/kernels/conv/meter.h"
#include "fovea/kernels/conv/task_queue.h"
#include "fovea/kernels/conv/workspace.h"
#include "fovea/kernels/pointwise/blocks.h"

namespace fovea::kernels {
namespace {

/// The input channels of one product.
constexpr int64_t kProductInputs = 256;
/// Its output channels. They are finished while they are in the innermost cache.
constexpr int64_t kProductOutputs = 64;
constexpr int64_t kMostTaskOutputs = 512;

/// A task takes a block of rows and a slice of the output channels. Each element is summed alike
/// whatever their sizes, so those may follow the number of threads.
class ForwardPass {
 public:
  ForwardPass(const PointwiseForward& pass, Workspace& workspace)
      : pass_(pass),
        shape_(pass.shape),
        y_(whole_map(pass.y, shape_.rows, shape_.out, pass.epilogue)),
        steps_(steps_for_depth(pass.arithmetic, shape_.in)),
        parts_(parts_of(shape_.in, kProductInputs)),
        rows_(block_rows()),
        blocks_(parts_of(shape_.rows, rows_)),
        slice_(even_piece(steps_, shape_.out, most_outputs())),
        tasks_(blocks_ * parts_of(shape_.out, slice_)),
        x_layout_(steps_, rows_, kProductInputs),
        rounded_layout_(rows_, kProductInputs),
        sum_layout_(steps_, rows_, slice_),
        x_(workspace, x_layout_.floats),
        rounded_(workspace, rounded_layout_.floats),
        sums_(workspace, sum_layout_.floats) {
    const PanelLayout layout(steps_, shape_.in, shape_.out);
    float* prepared = pass.prepared;
    if (prepared == nullptr) {
      prepared = workspace.take(layout.floats);
      prepare_pointwise_weights(shape_, pass.arithmetic, pass.weight, prepared);
    }
    weights_ = steps_.as_rounded(layout.at(prepared), shape_.in);
  }

  void run() const {
    TaskQueue queue(tasks_);
    queue.run([&](int64_t task, int thread) {
      for (int64_t part = 0; part + 1 < parts_; ++part) {
        multiply(step(task, part), step(task, part + 1), thread);
      }
      const int64_t next = queue.claim();
      multiply(step(task, parts_ - 1), step(next, 0), thread);
      return next;
    });
  }

 private:
  struct Step {
    MapBlock x;
    MapBlock y;
  };

  /// Weights that pass through the cache are worth more rows, and so are short rows.
  int64_t block_rows() const {
    const int64_t tiles = shape_.in * shape_.out > kMostResidentFloats
                              ? 2
                              : std::clamp<int64_t>(192 / (shape_.in + shape_.out), 1, 4);
    return shape_.rows < 4 * thread_count() * tiles * kTileRows ? kTileRows : tiles * kTileRows;
  }

  int64_t most_outputs() const {
    const int64_t wanted_slices = parts_of(4 * thread_count(), blocks_);
    return std::clamp(parts_of(shape_.out, wanted_slices), kProductOutputs, kMostTaskOutputs);
  }

  /// Empty past the last task.
  Step step(int64_t task, int64_t part) const {
    if (task >= tasks_) {
      return {};
    }
    const Range rows = Range{0, shape_.rows}.piece(task % blocks_, rows_);
    return {{shape_.in, rows, Range{0, shape_.in}.piece(part, kProductInputs)},
            {shape_.out, rows, Range{0, shape_.out}.piece(task / blocks_, slice_)}};
  }

  void multiply(const Step& now, const Step& next, int thread) const {
    const Range rows = now.x.rows;
    const Range inputs = now.x.channels;
    const int64_t pieces = parts_of(now.y.channels.size(), kProductOutputs);
    Lookahead maps;
    fetch_ahead(maps, pass_.x, next.x);
    if (next.x.channels.end == shape_.in) {
      fetch_ahead(maps, pass_.sink.touches, next.y);
      fetch_ahead(maps, TouchedMaps{pass_.epilogue.residual, y_.to_fetch()}, next.y);
    }
    maps.spread_over(pieces);

    const Panels made = x_layout_.at(x_[thread]);
    make_block(steps_, pass_.x, now.x, now.y.channels.begin == 0, made);
    const Panels x =
        steps_.round_rows(made, rows.size(), inputs.size(), rounded_layout_.at(rounded_[thread]));
    for (int64_t piece = 0; piece < pieces; ++piece) {
      const Range outputs = now.y.channels.piece(piece, kProductOutputs);
      Lookahead weights;
      if (shape_.in * shape_.out > kMostResidentFloats) {
        const Step& ahead = piece + 1 < pieces ? now : next;
        fetch_ahead(weights, steps_, weights_, ahead.x.channels,
                    ahead.y.channels.piece((piece + 1) % pieces, kProductOutputs));
      }
      const Panels sums = sum_layout_.at(sums_[thread])
                              .from(steps_.panel, 0, parts_ > 1 ? piece * kProductOutputs : 0);
      steps_.multiply({.a = x,
                       .b = weights_.from(steps_.panel, inputs.begin, outputs.begin),
                       .c = sums,
                       .rows = rows.size(),
                       .depth = inputs.size(),
                       .columns = outputs.size(),
                       .accumulate = inputs.begin > 0,
                       .lookaheads = {&maps, &weights}});
      if (inputs.end == shape_.in) {
        finish_block(steps_, sums, {shape_.out, rows, outputs}, pass_.sink,
                     each_pixel(1, pass_.sample_rows > 0 ? pass_.sample_rows : shape_.rows), y_);
      }
    }
  }

  const PointwiseForward& pass_;
  PointwiseShape shape_;
  ImageTarget y_;
  const ConvSteps& steps_;
  int64_t parts_;
  int64_t rows_;
  int64_t blocks_;
  int64_t slice_;
  int64_t tasks_;
  PanelLayout x_layout_;
  RoundedRowsLayout rounded_layout_;
  PanelLayout sum_layout_;
  PerThread x_;
  PerThread rounded_;
  PerThread sums_;
  Panels weights_;
};

}  // namespace

PreparedWeights prepared_pointwise_weights(const PointwiseShape& shape, Arithmetic arithmetic) {
  const ConvSteps& steps = steps_for_depth(arithmetic, shape.in);
  // The forms of other convolutions are positive.
  return {PanelLayout(steps, shape.in, shape.out).floats,
          -2 * steps.panel - static_cast<int64_t>(steps.arithmetic)};
}

void prepare_pointwise_weights(const PointwiseShape& shape, Arithmetic arithmetic,
                               const float* weight, float* prepared) {
  const ConvSteps& steps = steps_for_depth(arithmetic, shape.in);
  const Panels panels = PanelLayout(steps, shape.in, shape.out).at(prepared);
  run_tasks(parts_of(shape.out, steps.panel), [&](int64_t task, int) {
    const Range outputs = Range{0, shape.out}.piece(task, steps.panel);
    const Panels panel = panels.from(steps.panel, 0, outputs.begin);
    for (int64_t part = 0; part < parts_of(shape.in, kRoundedDepth); ++part) {
      const Range inputs = Range{0, shape.in}.piece(part, kRoundedDepth);
      steps.transpose_into_panel(weight + outputs.begin * shape.in + inputs.begin, shape.in,
                                 outputs.size(), inputs.size(),
                                 panel.data + inputs.begin * steps.panel);
    }
    steps.round_columns(panel, shape.in, outputs.size(), panel);
  });
}

void pointwise_forward(const PointwiseForward& pass) {
  count_product_flops(2 * pass.shape.rows * pass.shape.in * pass.shape.out);
  Workspace workspace;
  ForwardPass(pass, workspace).run();
}

}  // namespace fovea::kernels
