#include "fovea/kernels/attention/attention.h"

#include <algorithm>
#include <cmath>

#include "fovea/kernels/attention/softmax.h"
#include "fovea/kernels/conv/convolution.h"
#include "fovea/kernels/conv/meter.h"
#include "fovea/kernels/conv/panel_layout.h"
#include "fovea/kernels/conv/workspace.h"
#include "fovea/kernels/threads.h"

namespace fovea::kernels {
namespace {

/// Whole panels at any vector width.
constexpr int64_t kBlockQueries = 64;

/// A matrix for each thread.
class OwnPanels {
 public:
  OwnPanels(const ConvSteps& steps, Workspace& workspace, int64_t rows, int64_t columns)
      : layout_(steps, rows, columns), data_(workspace, layout_.floats) {}

  Panels operator[](int thread) const { return layout_.at(data_[thread]); }

 private:
  PanelLayout layout_;
  PerThread data_;
};

/// The steps of both passes, for one head of one sample. Scores are [keys, queries].
class HeadSteps {
 public:
  HeadSteps(const ConvSteps& steps, const AttentionShape& shape, int64_t index)
      : steps_(steps), shape_(shape), sample_(index / shape.heads), head_(index % shape.heads) {}

  float scale() const { return 1 / std::sqrt(static_cast<float>(shape_.width)); }

  /// As [tokens, width].
  void pack(const HeadTokens& from, Range tokens, const Panels& to) const {
    const Window window = token_window(tokens.end, from.token_stride / shape_.width);
    for (int64_t part = 0; part < parts_of(shape_.width, kMostPatchColumns); ++part) {
      const Range columns = Range{0, shape_.width}.piece(part, kMostPatchColumns);
      steps_.pack_patches(start_of(from), shape_.width, window, tokens, columns,
                          to.from(steps_.panel, 0, columns.begin));
    }
  }

  /// From [tokens, width] to a dense result with `all` tokens.
  void unpack(const Panels& from, Range tokens, int64_t all, float factor, float* result) const {
    float* start = result + (sample_ * all * shape_.heads + head_) * shape_.width;
    steps_.unpack_pixels(from, token_window(all, shape_.heads), tokens, {0, shape_.width},
                         {start, shape_.width, {.scale = factor}});
  }

  /// to[keys, block] = of_keys[keys, width] times the transposed block of `of_queries`. `room` has
  /// one panel of `width` rows.
  void compare(const Panels& of_keys, const HeadTokens& of_queries, Range block, const Panels& room,
               const Panels& to) const {
    for (int64_t panel = 0; panel < parts_of(block.size(), steps_.panel); ++panel) {
      const Range some = block.piece(panel, steps_.panel);
      steps_.transpose_into_panel(start_of(of_queries) + some.begin * of_queries.token_stride,
                                  of_queries.token_stride, some.size(), shape_.width, room.data);
      steps_.multiply({.a = of_keys,
                       .b = room,
                       .c = to.from(steps_.panel, 0, panel * steps_.panel),
                       .rows = shape_.keys,
                       .depth = shape_.width,
                       .columns = some.size()});
    }
  }

  void softmax(const Panels& scores, Range block) const {
    for (int64_t panel = 0; panel < parts_of(block.size(), steps_.panel); ++panel) {
      softmax_columns(scores.data + panel * scores.panel_stride, shape_.keys, steps_.panel,
                      scale());
    }
  }

  void softmax_gradient(const Panels& shares, const Panels& gradient, Range block) const {
    for (int64_t panel = 0; panel < parts_of(block.size(), steps_.panel); ++panel) {
      const int64_t at = panel * shares.panel_stride;
      softmax_gradient_columns(shares.data + at, gradient.data + at, shape_.keys, steps_.panel);
    }
  }

  /// to[block, width] = the transposed scores times of_keys[keys, width].
  void sum_over_keys(const Panels& scores, const Panels& of_keys, Range block,
                     const Panels& to) const {
    steps_.multiply_transposed({scores, of_keys, to, block.size(), shape_.keys, shape_.width});
  }

  /// to[keys, width] = the scores times of_block[block, width], or that added to it.
  void sum_over_block(const Panels& scores, const Panels& of_block, Range block, bool accumulate,
                      const Panels& to) const {
    steps_.multiply({scores, of_block, to, shape_.keys, block.size(), shape_.width, accumulate});
  }

 private:
  /// A head's tokens as every `step`th pixel of an image with one row.
  static Window token_window(int64_t tokens, int64_t step) {
    return {.width = (tokens - 1) * step + 1, .across = tokens, .stride = step};
  }

  const float* start_of(const HeadTokens& tokens) const {
    return tokens.data + sample_ * tokens.sample_stride + head_ * tokens.head_stride;
  }

  const ConvSteps& steps_;
  const AttentionShape& shape_;
  int64_t sample_;
  int64_t head_;
};

struct AttentionRoom {
  AttentionRoom(const ConvSteps& steps, Workspace& workspace, const AttentionShape& shape)
      : keys(steps, workspace, shape.keys, shape.width),
        values(steps, workspace, shape.keys, shape.width),
        shares(steps, workspace, shape.keys, kBlockQueries),
        block(steps, workspace, kBlockQueries, shape.width),
        transposed(steps, workspace, shape.width, steps.panel) {}

  OwnPanels keys;
  OwnPanels values;
  OwnPanels shares;
  OwnPanels block;
  OwnPanels transposed;
};

/// With few heads, the blocks of each are shared among this many tasks.
int64_t groups_of_blocks(const AttentionShape& shape, int64_t wanted_tasks) {
  return std::min(parts_of(wanted_tasks, shape.samples * shape.heads),
                  parts_of(shape.queries, kBlockQueries));
}

void count_attention_products(const AttentionShape& shape, int64_t products) {
  count_product_flops(2 * products * shape.samples * shape.heads * shape.queries * shape.keys *
                      shape.width);
}

}  // namespace

void attention_forward(const Attention& attention, float* y) {
  const AttentionShape& shape = attention.shape;
  const ConvSteps& steps = conv_steps();
  count_attention_products(shape, 2);
  Workspace workspace;
  const AttentionRoom room(steps, workspace, shape);
  const Range all_blocks = {0, parts_of(shape.queries, kBlockQueries)};
  const int64_t groups = groups_of_blocks(shape, 4 * thread_count());
  run_tasks(shape.samples * shape.heads * groups, [&](int64_t task, int thread) {
    const HeadSteps head(steps, shape, task / groups);
    head.pack(attention.key, {0, shape.keys}, room.keys[thread]);
    head.pack(attention.value, {0, shape.keys}, room.values[thread]);
    const Panels shares = room.shares[thread];
    const Range blocks = all_blocks.share(task % groups, groups);
    for (int64_t index = blocks.begin; index < blocks.end; ++index) {
      const Range block = Range{0, shape.queries}.piece(index, kBlockQueries);
      head.compare(room.keys[thread], attention.query, block, room.transposed[thread], shares);
      head.softmax(shares, block);
      head.sum_over_keys(shares, room.values[thread], block, room.block[thread]);
      head.unpack(room.block[thread], block, shape.queries, 1, y);
    }
  });
}

void attention_backward(const Attention& attention, const HeadTokens& y_grad,
                        const AttentionGradients& gradients) {
  const AttentionShape& shape = attention.shape;
  const ConvSteps& steps = conv_steps();
  count_attention_products(shape, 5);
  Workspace workspace;
  const AttentionRoom room(steps, workspace, shape);
  const OwnPanels score_grads(steps, workspace, shape.keys, kBlockQueries);
  const OwnPanels key_sums(steps, workspace, shape.keys, shape.width);
  const OwnPanels value_sums(steps, workspace, shape.keys, shape.width);
  const Range all_blocks = {0, parts_of(shape.queries, kBlockQueries)};
  const Range keys = {0, shape.keys};
  // Each group has sums of its own, so their number must not depend on the threads.
  const int64_t groups = groups_of_blocks(shape, 8);
  const int64_t floats = shape.samples * shape.keys * shape.heads * shape.width;
  float* key_parts = groups > 1 ? workspace.take(groups * floats) : gradients.key;
  float* value_parts = groups > 1 ? workspace.take(groups * floats) : gradients.value;
  run_tasks(shape.samples * shape.heads * groups, [&](int64_t task, int thread) {
    const HeadSteps head(steps, shape, task / groups);
    head.pack(attention.key, keys, room.keys[thread]);
    head.pack(attention.value, keys, room.values[thread]);
    const Panels shares = room.shares[thread];
    const Panels score_grad = score_grads[thread];
    const Panels of_block = room.block[thread];
    const int64_t group = task % groups;
    const Range blocks = all_blocks.share(group, groups);
    for (int64_t index = blocks.begin; index < blocks.end; ++index) {
      const Range block = Range{0, shape.queries}.piece(index, kBlockQueries);
      const bool accumulate = index > blocks.begin;
      head.compare(room.keys[thread], attention.query, block, room.transposed[thread], shares);
      head.softmax(shares, block);
      head.pack(y_grad, block, of_block);
      head.sum_over_block(shares, of_block, block, accumulate, value_sums[thread]);
      head.compare(room.values[thread], y_grad, block, room.transposed[thread], score_grad);
      head.softmax_gradient(shares, score_grad, block);
      head.pack(attention.query, block, of_block);
      head.sum_over_block(score_grad, of_block, block, accumulate, key_sums[thread]);
      head.sum_over_keys(score_grad, room.keys[thread], block, of_block);
      head.unpack(of_block, block, shape.queries, head.scale(), gradients.query);
    }
    head.unpack(key_sums[thread], keys, shape.keys, head.scale(), key_parts + group * floats);
    head.unpack(value_sums[thread], keys, shape.keys, 1, value_parts + group * floats);
  });
  if (groups > 1) {
    add_parts(key_parts, 1, groups, floats, 1, gradients.key);
    add_parts(value_parts, 1, groups, floats, 1, gradients.value);
  }
}

}  // namespace fovea::kernels
