#include "fovea/kernels/norm/norm.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "fovea/kernels/norm/norm_rows.h"
#include "fovea/kernels/threads.h"

namespace fovea::kernels {
namespace {

/// Consecutive rows of one sample: the work of one task.
struct RowBlock {
  int64_t sample;
  int64_t rows;
  /// Where its values start.
  int64_t at;
};

/// Sums are float32 within a block, which is why it is short, and float64 across blocks.
std::vector<RowBlock> row_blocks(const NormShape& shape) {
  const int64_t step = std::clamp<int64_t>(32768 / shape.channels, 64, 256);
  std::vector<RowBlock> blocks;
  for (int64_t sample = 0; sample < shape.samples; ++sample) {
    for (int64_t row = 0; row < shape.rows; row += step) {
      blocks.push_back(
          {sample, std::min(step, shape.rows - row), (sample * shape.rows + row) * shape.channels});
    }
  }
  return blocks;
}

/// Calls sum(block, zeros [2, channels]) for each block, and gives [blocks, 2, channels]. It goes
/// backwards: the end of the data is still in cache, and then the start is for the second pass.
template <typename Sum>
std::vector<float> sum_row_blocks(const std::vector<RowBlock>& blocks, int64_t channels,
                                  const Sum& sum) {
  std::vector<float> sums(blocks.size() * 2 * channels);
  run_tasks(std::ssize(blocks), [&](int64_t task, int) {
    const int64_t index = std::ssize(blocks) - 1 - task;
    // Summing in `sums` itself would have threads write to neighbouring cache lines.
    thread_local std::vector<float> own;
    own.assign(2 * channels, 0);
    sum(blocks[index], own.data());
    std::ranges::copy(own, sums.begin() + index * 2 * channels);
  });
  return sums;
}

template <typename Value>
Value* advanced(Value* data, int64_t count) {
  return data == nullptr ? nullptr : data + count;
}

/// A Norm worked out for each sample and channel, and the passes that use it.
class NormPasses {
 public:
  explicit NormPasses(const Norm& norm)
      : norm_(norm),
        channels_(norm.shape.channels),
        group_size_(channels_ / norm.shape.groups),
        mean_(norm.shape.samples * channels_),
        scale_(mean_.size()) {
    for (int64_t group = 0; group < norm.shape.samples * norm.shape.groups; ++group) {
      const double inverse = inverse_deviation(group);
      const float* weight = norm.weight + group * group_size_ % channels_;
      for (int64_t i = 0; i < group_size_; ++i) {
        mean_[group * group_size_ + i] = norm.mean[group];
        scale_[group * group_size_ + i] = static_cast<float>(weight[i] * inverse);
      }
    }
  }

  void forward(const NormShape& shape, const float* x, const float* residual, float* y) const {
    const std::vector<RowBlock> blocks = row_blocks(shape);
    run_tasks(std::ssize(blocks), [&](int64_t index, int) {
      const auto [sample, rows, at] = blocks[index];
      normalize_rows(affine(sample, norm_.activation), x + at, advanced(residual, at), rows,
                     y + at);
    });
  }

  /// The first backward pass: fills the gradients of weight and bias, and `g` unless it is null.
  void sum_gradients(const NormShape& shape, const float* x, const float* y, const float* dy,
                     float* g, const NormGradients& gradients) {
    const std::vector<RowBlock> blocks = row_blocks(shape);
    const auto block_sums = sum_row_blocks(blocks, channels_, [&](RowBlock block, float* sums) {
      sum_gradient_rows(affine(block.sample, norm_.activation), x + block.at, advanced(y, block.at),
                        dy + block.at, block.rows, advanced(g, block.at), sums);
    });
    std::vector<double> sums(mean_.size());
    std::vector<double> products(mean_.size());
    const float* next = block_sums.data();
    for (const RowBlock& block : blocks) {
      for (int64_t c = 0; c < channels_; ++c) {
        sums[block.sample * channels_ + c] += next[c];
        products[block.sample * channels_ + c] += next[channels_ + c];
      }
      next += 2 * channels_;
    }
    finish_sums(sums, products, gradients);
  }

  /// The second. `activation` is what `dy` has yet to go back through.
  void input_gradient(const RowBlock& block, Activation activation, const float* x, const float* dy,
                      float* dx) const {
    const int64_t first = block.sample * channels_;
    input_gradient_rows(affine(block.sample, activation), &slope_[first], &offset_[first],
                        x + block.at, dy + block.at, block.rows, dx + block.at);
  }

 private:
  double inverse_deviation(int64_t group) const {
    return 1 / std::sqrt(norm_.variance[group] + norm_.eps);
  }

  ChannelAffine affine(int64_t sample, Activation activation) const {
    return {channels_, &mean_[sample * channels_], &scale_[sample * channels_], norm_.bias,
            activation};
  }

  /// From the sums of g and of g * (x - mean), each [samples, channels].
  void finish_sums(const std::vector<double>& sums, const std::vector<double>& products,
                   const NormGradients& gradients) {
    std::fill_n(gradients.weight, channels_, 0.0F);
    std::fill_n(gradients.bias, channels_, 0.0F);
    slope_.assign(mean_.size(), 0);
    offset_.assign(mean_.size(), 0);
    std::vector<double> pooled = sums;
    pooled.insert(pooled.end(), products.begin(), products.end());
    if (norm_.pool_sums) {
      norm_.pool_sums(pooled);
    }
    const auto count = static_cast<double>(norm_.shape.rows * group_size_);
    for (int64_t group = 0; group < norm_.shape.samples * norm_.shape.groups; ++group) {
      const double inverse = inverse_deviation(group);
      const int64_t first = group * group_size_;
      double slope = 0;
      double offset = 0;
      for (int64_t i = first, c = first % channels_; i < first + group_size_; ++i, ++c) {
        gradients.weight[c] += static_cast<float>(products[i] * inverse);
        gradients.bias[c] += static_cast<float>(sums[i]);
        slope -= scale_[i] * pooled[sums.size() + i] * inverse * inverse;
        offset -= scale_[i] * pooled[i];
      }
      if (!norm_.measured) {
        continue;
      }
      std::fill_n(&slope_[first], group_size_, static_cast<float>(slope / count));
      std::fill_n(&offset_[first], group_size_, static_cast<float>(offset / count));
    }
  }

  Norm norm_;
  int64_t channels_;
  int64_t group_size_;
  // Each is [samples, channels]; see norm_rows.h.
  std::vector<float> mean_;
  std::vector<float> scale_;
  std::vector<float> slope_;
  std::vector<float> offset_;
};

NormShape pooled_norm_shape(const PoolShape& pool) {
  return {1, pool.images * pool.out_height * pool.out_width, pool.channels, pool.channels};
}

}  // namespace

void measure_norm_statistics(const NormShape& shape, const float* x, float* mean, float* variance) {
  const int64_t channels = shape.channels;
  const std::vector<RowBlock> blocks = row_blocks(shape);
  const auto block_sums = sum_row_blocks(blocks, channels, [&](RowBlock block, float* sums) {
    sum_deviation_rows(x + block.at, block.rows, channels, sums);
  });

  // Each block's sums are about its own first row, which keeps a large mean from drowning the
  // variance in float32. In float64 they can be moved to zero.
  std::vector<double> sums(shape.samples * channels);
  std::vector<double> squares(sums.size());
  const float* next = block_sums.data();
  for (const auto& [sample, rows, at] : blocks) {
    for (int64_t c = 0; c < channels; ++c) {
      const double origin = x[at + c];
      const double sum = next[c] + static_cast<double>(rows) * origin;
      sums[sample * channels + c] += sum;
      squares[sample * channels + c] += next[channels + c] + origin * (sum + next[c]);
    }
    next += 2 * channels;
  }

  const int64_t group_size = channels / shape.groups;
  const auto count = static_cast<double>(shape.rows * group_size);
  for (int64_t group = 0; group < shape.samples * shape.groups; ++group) {
    const auto average = [&](const std::vector<double>& values) {
      const auto first = values.begin() + group * group_size;
      return std::accumulate(first, first + group_size, 0.0) / count;
    };
    const double centre = average(sums);
    mean[group] = static_cast<float>(centre);
    variance[group] = static_cast<float>(std::max(average(squares) - centre * centre, 0.0));
  }
}

void norm_forward(const Norm& norm, const float* x, const float* residual, float* y) {
  NormPasses(norm).forward(norm.shape, x, residual, y);
}

void norm_backward(const Norm& norm, const float* x, const float* y, const float* dy,
                   const NormGradients& gradients) {
  // Working out a ReLU twice costs less than storing its gradient. For SiLU it is the reverse.
  float* g = norm.activation == Activation::silu ? gradients.x : gradients.residual;
  NormPasses passes(norm);
  passes.sum_gradients(norm.shape, x, y, dy, g, gradients);
  const std::vector<RowBlock> blocks = row_blocks(norm.shape);
  run_tasks(std::ssize(blocks), [&](int64_t index, int) {
    if (g != nullptr) {
      passes.input_gradient(blocks[index], Activation::none, x, g, gradients.x);
    } else {
      passes.input_gradient(blocks[index], norm.activation, x, dy, gradients.x);
    }
  });
}

void pooled_norm_forward(const Norm& norm, const PoolShape& pool, const float* x, float* picked,
                         uint8_t* choices, float* y) {
  max_pool_forward(pool, x, norm.weight, picked, choices);
  NormPasses(norm).forward(pooled_norm_shape(pool), picked, nullptr, y);
}

void pooled_norm_backward(const Norm& norm, const PoolShape& pool, const float* x,
                          const float* picked, const uint8_t* choices, const float* dy,
                          float* scratch, const NormGradients& gradients) {
  NormPasses passes(norm);
  passes.sum_gradients(pooled_norm_shape(pool), picked, nullptr, dy, scratch, gradients);
  run_tasks(pool.images * pool.height, [&](int64_t line, int) {
    max_pool_backward_line(pool, scratch, choices, line, gradients.x);
    const RowBlock block{0, pool.width, line * pool.width * pool.channels};
    passes.input_gradient(block, Activation::none, x, gradients.x, gradients.x);
  });
}

}  // namespace fovea::kernels
