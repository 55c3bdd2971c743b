// BatchNorm over a batch whose samples lie with several processes.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <span>

namespace fovea::nn {

/// This rank's part of the batch that is going through the network.
struct BatchPart {
  /// The samples of all ranks.
  std::int64_t whole = 0;
  /// A rank without a sample passes another's, so that it meets the others in every layer. That
  /// one counts for nothing.
  bool is_stand_in = false;
};

/// While one lives, each BatchNorm that learns on this thread takes its statistics over all ranks,
/// and so does its backward pass.
class SharedStatistics {
 public:
  explicit SharedStatistics(BatchPart part);
  SharedStatistics(const SharedStatistics&) = delete;
  SharedStatistics& operator=(const SharedStatistics&) = delete;
  ~SharedStatistics();

  /// Null while none lives, and for a process that works alone.
  static const BatchPart* current();

 private:
  BatchPart part_;
};

/// On the input's device. Reading none of it, the host never waits for a GPU.
struct PooledMoments {
  /// [C]; the variance is the biased one.
  at::Tensor mean;
  at::Tensor variance;
  /// float64 []: the values per channel over all ranks.
  at::Tensor count;
  /// This rank's; 0 for a stand-in.
  double own_count = 0;
};

/// Joins this rank's `mean` and biased `variance` of `input` with the other ranks'.
PooledMoments pool_moments(const at::Tensor& input, const at::Tensor& mean,
                           const at::Tensor& variance);

/// kernels::Norm::pool_sums.
void pool_gradient_sums(const PooledMoments& moments, std::span<double> sums);

/// BatchNorm through ATen, on any device, with the gradient flowing through `moments`.
at::Tensor normalise_with(const PooledMoments& moments, const at::Tensor& input,
                          const at::Tensor& weight, const at::Tensor& bias, double eps);

}  // namespace fovea::nn
