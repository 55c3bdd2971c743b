#include "fovea/kernels/norm/norm.h"

#include <algorithm>

#include "fovea/kernels/conv/workspace.h"
#include "fovea/kernels/norm/norm_parts.h"
#include "fovea/kernels/threads.h"

namespace fovea::kernels {
namespace {

/// Cuts each sample into blocks of consecutive rows.
class RowBlocks {
 public:
  explicit RowBlocks(const NormShape& shape)
      : shape_(shape),
        step_(std::clamp<int64_t>(32768 / shape.channels, 64, 256)),
        per_sample_(parts_of(shape.rows, step_)) {}

  int64_t count() const { return shape_.samples * per_sample_; }

  /// Calls work(block, sample, tile of `map`) for each block. Passes that sum go `backwards`: the
  /// end of the data is still in cache, and then the start is for the pass after them.
  template <typename Work>
  void run(const float* map, bool backwards, const Work& work) const {
    // A thread takes neighbours, as it fetches ahead and their sums share cache lines.
    const int64_t length = std::clamp<int64_t>(count() / (8 * thread_count()), 1, 16);
    const int64_t tasks = parts_of(count(), length);
    run_tasks(tasks, [&](int64_t task, int) {
      const Range blocks = Range{0, count()}.piece(backwards ? tasks - 1 - task : task, length);
      for (int64_t block = blocks.begin; block < blocks.end; ++block) {
        const int64_t sample = block / per_sample_;
        const Range rows = {sample * shape_.rows, (sample + 1) * shape_.rows};
        work(block, sample, rows_of(map, shape_.channels, rows.piece(block % per_sample_, step_)));
      }
    });
  }

 private:
  NormShape shape_;
  int64_t step_;
  int64_t per_sample_;
};

NormShape pooled_norm_shape(const PoolShape& pool) {
  return {1, pool.images * pool.out_height * pool.out_width, pool.channels, pool.channels};
}

}  // namespace

void normalize_map(const NormFactors& factors, const NormShape& shape, const float* x,
                   const float* residual, float* y) {
  RowBlocks(shape).run(y, /*backwards=*/false, [&](int64_t, int64_t sample, const Tile& tile) {
    normalize_rows(factors.affine(sample), x, residual, tile);
  });
}

void sum_gradient_map(NormFactors& factors, const NormShape& shape, const GradientMaps& maps,
                      const float* dy, float* weight_grad, float* bias_grad) {
  const RowBlocks blocks(shape);
  const GradientSums sums(blocks.count(), shape.channels);
  blocks.run(dy, /*backwards=*/true, [&](int64_t block, int64_t sample, const Tile& tile) {
    sum_gradient_rows(factors.affine(sample), maps, tile, sums[block]);
  });
  factors.take_gradient_sums(sums[0], sums.blocks(), weight_grad, bias_grad);
}

void input_gradient_map(const NormFactors& factors, const NormShape& shape, Activation activation,
                        const float* x, const float* dy, float* dx) {
  RowBlocks(shape).run(dx, /*backwards=*/false, [&](int64_t, int64_t sample, const Tile& tile) {
    factors.input_gradient(sample, activation, x, dy, tile);
  });
}

void measure_norm_statistics(const NormShape& shape, const float* x, float* mean, float* variance) {
  const RowBlocks blocks(shape);
  BlockMoments moments(shape, blocks.count());
  blocks.run(x, /*backwards=*/true,
             [&](int64_t block, int64_t, const Tile& tile) { moments.add(block, tile); });
  moments.finish(mean, variance);
}

void norm_forward(const Norm& norm, const float* x, const float* residual, float* y) {
  normalize_map(NormFactors(norm), norm.shape, x, residual, y);
}

void norm_backward(const Norm& norm, const float* x, const float* y, const float* dy,
                   const NormGradients& gradients) {
  // Working out a ReLU twice costs less than storing its gradient. For SiLU it is the reverse.
  float* g = norm.activation == Activation::silu ? gradients.x : gradients.residual;
  NormFactors factors(norm);
  sum_gradient_map(factors, norm.shape, {.x = x, .y = y, .g = g}, dy, gradients.weight,
                   gradients.bias);
  input_gradient_map(factors, norm.shape, g != nullptr ? Activation::none : norm.activation, x,
                     g != nullptr ? g : dy, gradients.x);
}

void pooled_norm_forward(const Norm& norm, const PoolShape& pool, const float* x, float* picked,
                         uint8_t* choices, float* y) {
  max_pool_forward(pool, x, norm.weight, picked, choices);
  normalize_map(NormFactors(norm), pooled_norm_shape(pool), picked, nullptr, y);
}

void pooled_norm_backward(const Norm& norm, const PoolShape& pool, const float* x,
                          const float* picked, const uint8_t* choices, const float* dy,
                          float* scratch, const NormGradients& gradients) {
  NormFactors factors(norm);
  sum_gradient_map(factors, pooled_norm_shape(pool), {.x = picked, .g = scratch}, dy,
                   gradients.weight, gradients.bias);
  const int64_t line_floats = pool.width * pool.channels;
  Workspace workspace;
  const PerThread unpooled(workspace, line_floats);
  run_tasks_in_runs(pool.images * pool.height, 8, [&](int64_t line, int thread) {
    max_pool_backward_line(pool, scratch, choices, line, unpooled[thread]);
    factors.input_gradient(
        0, Activation::none, x + line * line_floats, unpooled[thread],
        rows_of(gradients.x + line * line_floats, pool.channels, {0, pool.width}));
  });
}

}  // namespace fovea::kernels
