#pragma once

#include <torch/nn/module.h>
#include <torch/nn/pimpl.h>

#include <cstdint>
#include <functional>
#include <mutex>
#include <utility>
#include <vector>

#include "fovea/nn/conv.h"
#include "fovea/nn/ops/activation.h"
#include "fovea/nn/ops/spatial/pooling.h"

namespace fovea::nn {

struct FastNorm;
struct PooledMoments;

/// PyTorch's BatchNorm1d and BatchNorm2d, for [N, C], [N, C, L] and [N, C, H, W].
/// A training batch with one value per channel has no variance, so it is normalised with the
/// running statistics and leaves them as they are.
class BatchNormImpl : public torch::nn::Module {
 public:
  explicit BatchNormImpl(std::int64_t channels, double eps = 1e-5, double momentum = 0.1);

  struct Borrowed {
    at::Tensor weight;
    at::Tensor bias;
    at::Tensor running_mean;
    at::Tensor running_var;
    at::Tensor num_batches_tracked;
  };
  /// On tensors that belong to somebody else, and so are not registered.
  BatchNormImpl(Borrowed tensors, double eps, double momentum);

  /// activation(norm(input) + residual), where `residual` may be undefined.
  at::Tensor forward(const at::Tensor& input, Activation activation = Activation::none,
                     const at::Tensor& residual = {});
  /// max_pool(relu(norm(input))), as the stem of a backbone needs it.
  at::Tensor forward_pooled(const at::Tensor& input, const PoolWindow& window);

  /// The weight and bias of one convolution that does `conv` and then this layer, with its running
  /// statistics. They are kept until one of their sources changes, and carry no gradient.
  std::pair<at::Tensor, at::Tensor> folded_into(const Conv2dImpl& conv);

  // For a function that fuses this layer with its neighbours, and measures the statistics itself.

  /// False where the statistics are shared with other processes. Then call forward().
  bool can_fuse() const;
  /// The norm of `rows` values in each channel. If it is `measured`, fill its mean and variance.
  /// Otherwise they are copies of the running statistics.
  FastNorm fused_norm(std::int64_t rows, Activation activation) const;
  /// Moves the running statistics towards those of `norm`, if they are measured.
  void learn(const FastNorm& norm);

  void train(bool on = true) override;
  void reset_statistics();
  /// On, the statistics are the plain mean over all batches: PyTorch's `momentum=None`.
  void set_cumulative(bool cumulative) { cumulative_ = cumulative; }
  bool is_cumulative() const { return cumulative_; }

  at::Tensor weight;
  at::Tensor bias;
  at::Tensor running_mean;
  at::Tensor running_var;
  at::Tensor num_batches_tracked;

 private:
  bool learns_from(const at::Tensor& input) const;
  /// Counts one more batch, and gives its share in the running statistics.
  double count_batch();
  /// Joins the statistics of `input` with those of the other processes, and learns from them.
  PooledMoments learn_together(const at::Tensor& input, const at::Tensor& mean,
                               const at::Tensor& variance);
  /// The statistics for the fast kernels; learns from `x` where it should.
  FastNorm fast_statistics(const at::Tensor& x, Activation activation);

  struct Folded {
    /// The address and version of each tensor that it was made from.
    std::vector<std::pair<const void*, std::int64_t>> sources;
    at::Tensor weight;
    at::Tensor bias;
  };

  double eps_;
  double momentum_;
  bool cumulative_ = false;
  Folded folded_;
  std::mutex folding_;
};
TORCH_MODULE(BatchNorm);

/// norm->forward(conv->forward(input), activation, residual). Prefer this to the two calls: in
/// prediction it folds the normalisation into the convolution.
at::Tensor conv_norm(const Conv2d& conv, BatchNorm& norm, const at::Tensor& input,
                     Activation activation = Activation::none, const at::Tensor& residual = {});

// These three also know torch::nn::BatchNorm1d, 2d and 3d, where they keep running statistics.
bool has_batch_norm(const torch::nn::Module& network);
/// Forgets the running statistics of every BatchNorm that is in training mode.
void reset_batch_norm(torch::nn::Module& network);

/// While one lives, every BatchNorm of the network is as after BatchNormImpl::set_cumulative().
class CumulativeStatistics {
 public:
  explicit CumulativeStatistics(torch::nn::Module& network);
  CumulativeStatistics(const CumulativeStatistics&) = delete;
  CumulativeStatistics& operator=(const CumulativeStatistics&) = delete;
  ~CumulativeStatistics();

 private:
  std::vector<std::function<void()>> restorers_;
};

}  // namespace fovea::nn
