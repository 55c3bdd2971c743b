#include "fovea/kernels/norm/norm_parts.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "fovea/kernels/threads.h"

namespace fovea::kernels {
namespace {

/// Gives two totals, as [2, samples, channels]. add(block, channels, first, second) adds a block's
/// part of some channels to them.
template <typename Add>
std::vector<double> total_over_blocks(const NormShape& shape, int64_t blocks, const Add& add) {
  constexpr int64_t kRun = 128;
  const int64_t runs = parts_of(shape.channels, kRun);
  std::vector<double> totals(2 * shape.samples * shape.channels);
  run_tasks(shape.samples * runs, [&](int64_t task, int) {
    const int64_t sample = task / runs;
    const Range channels = Range{0, shape.channels}.piece(task % runs, kRun);
    const Range own = Range{0, blocks}.share(sample, shape.samples);
    std::array<double, kRun> first = {};
    std::array<double, kRun> second = {};
    for (int64_t block = own.begin; block < own.end; ++block) {
      add(block, channels, first.data(), second.data());
    }
    double* to = &totals[sample * shape.channels + channels.begin];
    std::copy_n(first.begin(), channels.size(), to);
    std::copy_n(second.begin(), channels.size(), to + shape.samples * shape.channels);
  });
  return totals;
}

}  // namespace

BlockMoments::BlockMoments(const NormShape& shape, int64_t blocks)
    : shape_(shape),
      rows_(blocks),
      sums_(std::make_unique_for_overwrite<float[]>(blocks * 3 * shape.channels)) {}

void BlockMoments::add(int64_t block, const Tile& x) {
  if (x.channels.begin == 0) {
    rows_[block] = x.rows.size();
  }
  sum_deviation_rows(x, shape_.channels, &sums_[block * 3 * shape_.channels]);
}

float* BlockMoments::sums_of(int64_t block, int64_t rows) {
  rows_[block] = rows;
  return &sums_[block * 3 * shape_.channels];
}

void BlockMoments::finish(float* mean, float* variance) const {
  const int64_t channels = shape_.channels;
  // In float64 the sums can be moved from each block's own first row to zero.
  const std::vector<double> totals = total_over_blocks(
      shape_, std::ssize(rows_), [&](int64_t block, Range some, double* sums, double* squares) {
        const float* own = &sums_[block * 3 * channels + some.begin];
        const auto rows = static_cast<double>(rows_[block]);
        for (int64_t c = 0; c < some.size(); ++c) {
          const double origin = own[c];
          const double sum = own[channels + c] + rows * origin;
          sums[c] += sum;
          squares[c] += own[2 * channels + c] + origin * (sum + own[channels + c]);
        }
      });

  const int64_t group_size = channels / shape_.groups;
  const auto count = static_cast<double>(shape_.rows * group_size);
  const auto average = [&](int64_t first) {
    return std::accumulate(totals.data() + first, totals.data() + first + group_size, 0.0) / count;
  };
  for (int64_t group = 0; group < shape_.samples * shape_.groups; ++group) {
    const double centre = average(group * group_size);
    const double square = average(shape_.samples * channels + group * group_size);
    mean[group] = static_cast<float>(centre);
    variance[group] = static_cast<float>(std::max(square - centre * centre, 0.0));
  }
}

NormFactors::NormFactors(const Norm& norm)
    : norm_(norm),
      channels_(norm.shape.channels),
      group_size_(channels_ / norm.shape.groups),
      has_large_maps_(is_worth_streaming(norm.shape.samples * norm.shape.rows, channels_)),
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

ChannelAffine NormFactors::affine(int64_t sample) const {
  return {channels_,  &mean_[sample * channels_], &scale_[sample * channels_],
          norm_.bias, norm_.activation,           has_large_maps_};
}

void NormFactors::take_gradient_sums(const float* sums, int64_t blocks, float* weight_grad,
                                     float* bias_grad) {
  const std::vector<double> own = total_over_blocks(
      norm_.shape, blocks, [&](int64_t block, Range some, double* plain, double* centred) {
        const float* from = sums + block * 2 * channels_ + some.begin;
        for (int64_t c = 0; c < some.size(); ++c) {
          plain[c] += from[c];
          centred[c] += from[channels_ + c];
        }
      });
  std::vector<double> pooled = own;
  if (norm_.pool_sums) {
    norm_.pool_sums(pooled);
  }
  std::fill_n(weight_grad, channels_, 0.0F);
  std::fill_n(bias_grad, channels_, 0.0F);
  slope_.assign(mean_.size(), 0);
  offset_.assign(mean_.size(), 0);
  const int64_t products = std::ssize(mean_);
  const auto count = static_cast<double>(norm_.shape.rows * group_size_);
  for (int64_t group = 0; group < norm_.shape.samples * norm_.shape.groups; ++group) {
    const double inverse = inverse_deviation(group);
    const int64_t first = group * group_size_;
    double slope = 0;
    double offset = 0;
    for (int64_t i = first, c = first % channels_; i < first + group_size_; ++i, ++c) {
      weight_grad[c] += static_cast<float>(own[products + i] * inverse);
      bias_grad[c] += static_cast<float>(own[i]);
      slope -= scale_[i] * pooled[products + i] * inverse * inverse;
      offset -= scale_[i] * pooled[i];
    }
    if (norm_.measured) {
      std::fill_n(&slope_[first], group_size_, static_cast<float>(slope / count));
      std::fill_n(&offset_[first], group_size_, static_cast<float>(offset / count));
    }
  }
}

void NormFactors::input_gradient(int64_t sample, Activation activation, const float* x,
                                 const float* dy, const Tile& dx) const {
  ChannelAffine remaining = affine(sample);
  remaining.activation = activation;
  input_gradient_rows(remaining, slope(sample), offset(sample), x, dy, dx);
}

double NormFactors::inverse_deviation(int64_t group) const {
  return 1 / std::sqrt(norm_.variance[group] + norm_.eps);
}

}  // namespace fovea::kernels
