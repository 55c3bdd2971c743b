#pragma once

#include <ATen/core/Tensor.h>

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "fovea/base/process_group.h"
#include "fovea/train/task.h"

namespace fovea {

/// Sums gradients over the ranks, a bucket at a time, while the backward pass goes on. A parameter
/// that no rank used is not sent and keeps no gradient, so the optimiser passes over it.
/// Buckets leave at the same place among the pass's other sums on every rank, so one communicator
/// can carry both.
class GradientReducer {
 public:
  GradientReducer(const std::vector<at::Tensor>& parameters, ProcessGroup& group);
  GradientReducer(const GradientReducer&) = delete;
  GradientReducer& operator=(const GradientReducer&) = delete;
  ~GradientReducer();

  /// For each parameter, 1 if it will get a gradient from `terms`, a half if it only has one
  /// already, else 0.
  std::vector<double> find_uses(const std::vector<LossTerm>& terms);
  /// Runs the step's last backward pass, and leaves each gradient summed over the ranks. `uses` is
  /// the sum over the ranks of find_uses() for the terms of `loss`.
  void backward(const at::Tensor& loss, std::span<const double> uses);

 private:
  struct Bucket {
    at::Tensor values;
    /// Places in `parameters_`, and a view of `values` for each.
    std::vector<std::size_t> members;
    std::vector<at::Tensor> views;
  };

  void lay_out_buckets();
  void add_bucket(std::vector<std::size_t> members);
  void send_ready_buckets();

  ProcessGroup& group_;
  /// Last layer first, as the backward pass goes.
  std::vector<at::Tensor> parameters_;
  std::vector<bool> is_used_;
  /// Whether the running backward pass has yet to add to its gradient.
  std::vector<bool> is_awaited_;
  bool is_reducing_ = false;
  std::vector<Bucket> buckets_;
  /// One for each bucket that is on its way; they leave in order.
  std::vector<std::function<void()>> arrivals_;
};

}  // namespace fovea
