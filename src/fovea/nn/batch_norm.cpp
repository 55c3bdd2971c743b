#include "fovea/nn/batch_norm.h"

#include <ATen/ATen.h>

#include <algorithm>

namespace fovea::nn {

BatchNormImpl::BatchNormImpl(std::int64_t channels, double eps, double momentum)
    : weight(register_parameter("weight", torch::ones({channels}))),
      bias(register_parameter("bias", torch::zeros({channels}))),
      running_mean(register_buffer("running_mean", torch::zeros({channels}))),
      running_var(register_buffer("running_var", torch::ones({channels}))),
      num_batches_tracked(register_buffer("num_batches_tracked", torch::zeros({}, at::kLong))),
      eps_(eps),
      momentum_(momentum) {}

at::Tensor BatchNormImpl::forward(const at::Tensor& input, Activation activation,
                                  const at::Tensor& residual) {
  const bool learns = learns_from(input);
  const double share = learns ? count_batch() : 0;
  at::Tensor output = at::batch_norm(input, weight, bias, running_mean, running_var, learns, share,
                                     eps_, /*cudnn_enabled=*/true);
  return activate(residual.defined() ? output + residual : output, activation);
}

at::Tensor BatchNormImpl::forward_pooled(const at::Tensor& input, const PoolWindow& window) {
  return max_pool(forward(input, Activation::relu), window);
}

void BatchNormImpl::reset_statistics() {
  running_mean.zero_();
  running_var.fill_(1);
  num_batches_tracked.zero_();
}

bool BatchNormImpl::learns_from(const at::Tensor& input) const {
  return is_training() && input.numel() > input.size(1);
}

double BatchNormImpl::count_batch() {
  num_batches_tracked.add_(1);
  return cumulative_ ? 1 / num_batches_tracked.item<double>() : momentum_;
}

at::Tensor conv_norm(const Conv2d& conv, BatchNorm& norm, const at::Tensor& input,
                     Activation activation, const at::Tensor& residual) {
  return norm->forward(conv->forward(input), activation, residual);
}

bool has_batch_norm(const torch::nn::Module& network) {
  return network.as<BatchNorm>() != nullptr ||
         std::ranges::any_of(network.children(),
                             [](const auto& child) { return has_batch_norm(*child); });
}

void reset_batch_norm(torch::nn::Module& network) {
  network.apply([](torch::nn::Module& module) {
    auto* norm = module.as<BatchNorm>();
    if (norm != nullptr && norm->is_training()) {
      norm->reset_statistics();
    }
  });
}

void set_cumulative_statistics(torch::nn::Module& network, bool cumulative) {
  network.apply([&](torch::nn::Module& module) {
    if (auto* norm = module.as<BatchNorm>()) {
      norm->set_cumulative(cumulative);
    }
  });
}

}  // namespace fovea::nn
