#include "fovea/nn/batch_norm.h"

#include <ATen/ATen.h>
#include <torch/nn/modules/batchnorm.h>

#include <algorithm>
#include <optional>

#include "fovea/kernels/instruction_set.h"
#include "fovea/nn/ops/kernel_call.h"
#include "fovea/nn/ops/norm/fast_norm.h"
#include "fovea/nn/ops/norm/shared_statistics.h"
#include "fovea/nn/ops/spatial/fast_spatial.h"

namespace fovea::nn {
namespace {

/// Calls `visit` with the module, if it is one of PyTorch's BatchNorms and has running statistics.
template <typename Module, typename Visit>
void visit_torch_batch_norm(Module& module, const Visit& visit) {
  const auto offer = [&](auto* norm) {
    if (norm != nullptr && norm->options.track_running_stats()) {
      visit(*norm);
    }
  };
  offer(module.template as<torch::nn::BatchNorm1d>());
  offer(module.template as<torch::nn::BatchNorm2d>());
  offer(module.template as<torch::nn::BatchNorm3d>());
}

}  // namespace

BatchNormImpl::BatchNormImpl(std::int64_t channels, double eps, double momentum)
    : weight(register_parameter("weight", torch::ones({channels}))),
      bias(register_parameter("bias", torch::zeros({channels}))),
      running_mean(register_buffer("running_mean", torch::zeros({channels}))),
      running_var(register_buffer("running_var", torch::ones({channels}))),
      num_batches_tracked(register_buffer("num_batches_tracked", torch::zeros({}, at::kLong))),
      eps_(eps),
      momentum_(momentum) {}

BatchNormImpl::BatchNormImpl(Borrowed tensors, double eps, double momentum)
    : weight(std::move(tensors.weight)),
      bias(std::move(tensors.bias)),
      running_mean(std::move(tensors.running_mean)),
      running_var(std::move(tensors.running_var)),
      num_batches_tracked(std::move(tensors.num_batches_tracked)),
      eps_(eps),
      momentum_(momentum) {}

at::Tensor BatchNormImpl::forward(const at::Tensor& input, Activation activation,
                                  const at::Tensor& residual) {
  if constexpr (kernels::kBuilt) {
    const bool fits =
        !residual.defined() || (is_relu_or_none(activation) && fast_kernels_take(residual));
    if (fits && fast_norm_takes(input, weight)) {
      const at::Tensor x = as_channels_last(input);
      return fast_norm(fast_statistics(x, activation), x, weight, bias, residual);
    }
  }
  const bool learns = learns_from(input);
  at::Tensor output;
  if (learns && SharedStatistics::current() != nullptr) {
    // The CPU would give 16-bit statistics for 16-bit input.
    const auto [mean, variance] = at::batch_norm_update_stats(
        input.detach().to(input.is_cpu() ? weight.scalar_type() : input.scalar_type()), {}, {}, 0);
    output = normalise_with(learn_together(input, mean, variance), input, weight, bias, eps_);
  } else {
    output = at::batch_norm(input, weight, bias, running_mean, running_var, learns,
                            learns ? count_batch() : 0, eps_, /*cudnn_enabled=*/true);
  }
  return activate(residual.defined() ? output + residual : output, activation);
}

at::Tensor BatchNormImpl::forward_pooled(const at::Tensor& input, const PoolWindow& window) {
  if constexpr (kernels::kBuilt) {
    const auto pool = fast_pool_shape(input, window);
    if (pool && fast_norm_takes(input, weight)) {
      const at::Tensor x = as_channels_last(input);
      return fast_pooled_norm(fast_statistics(x, Activation::relu), *pool, x, weight, bias);
    }
  }
  return max_pool(forward(input, Activation::relu), window);
}

std::pair<at::Tensor, at::Tensor> BatchNormImpl::folded_into(const Conv2dImpl& conv) {
  decltype(Folded::sources) sources;
  bool versioned = true;
  for (const at::Tensor& source :
       {conv.weight, conv.bias, weight, bias, running_mean, running_var}) {
    if (!source.defined()) {
      continue;
    }
    versioned = versioned && !source.is_inference();
    sources.emplace_back(source.const_data_ptr(), versioned ? source._version() : 0);
  }
  const std::scoped_lock lock(folding_);
  if (!versioned || sources != folded_.sources) {
    // The results need versions of their own, as the convolution caches by those.
    const c10::InferenceMode ordinary_tensors(!versioned);
    const at::NoGradGuard no_grad;
    const at::Tensor scale = weight * (running_var + eps_).rsqrt();
    const at::Tensor centre = conv.bias.defined() ? running_mean - conv.bias : running_mean;
    at::Tensor scaled = at::empty_like(conv.weight);
    at::mul_out(scaled, conv.weight, scale.view({-1, 1, 1, 1}));
    folded_ = {sources, scaled, bias - centre * scale};
  }
  return {folded_.weight, folded_.bias};
}

bool BatchNormImpl::can_fuse() const {
  return fast_kernels_take(weight) && !(is_training() && SharedStatistics::current() != nullptr);
}

FastNorm BatchNormImpl::fused_norm(std::int64_t rows, Activation activation) const {
  const std::int64_t channels = weight.size(0);
  const bool learns = is_training() && rows > 1;
  return {.shape = {1, rows, channels, channels},
          .mean = learns ? at::empty({channels}, at::kFloat) : running_mean.clone(),
          .variance = learns ? at::empty({channels}, at::kFloat) : running_var.clone(),
          .eps = eps_,
          .activation = activation,
          .measured = learns};
}

void BatchNormImpl::learn(const FastNorm& norm) {
  if (norm.measured) {
    const double share = count_batch();
    const auto rows = static_cast<double>(norm.shape.rows);
    running_mean.mul_(1 - share).add_(norm.mean, share);
    running_var.mul_(1 - share).add_(norm.variance, share * (rows / (rows - 1)));
  }
}

void BatchNormImpl::train(bool on) {
  // This frees memory, and ATen changes running statistics without giving them a new version.
  if (on) {
    folded_ = {};
  }
  Module::train(on);
}

void BatchNormImpl::reset_statistics() {
  running_mean.zero_();
  running_var.fill_(1);
  num_batches_tracked.zero_();
}

bool BatchNormImpl::learns_from(const at::Tensor& input) const {
  const BatchPart* part = SharedStatistics::current();
  return is_training() && (input.numel() > input.size(1) || (part != nullptr && part->whole > 1));
}

double BatchNormImpl::count_batch() {
  num_batches_tracked.add_(1);
  return cumulative_ ? 1 / num_batches_tracked.item<double>() : momentum_;
}

PooledMoments BatchNormImpl::learn_together(const at::Tensor& input, const at::Tensor& mean,
                                            const at::Tensor& variance) {
  PooledMoments all = pool_moments(input, mean, variance);
  const double share = count_batch();
  running_mean.lerp_(all.mean, share);
  running_var.lerp_(all.variance * (all.count / (all.count - 1)), share);
  return all;
}

FastNorm BatchNormImpl::fast_statistics(const at::Tensor& x, Activation activation) {
  const std::int64_t channels = x.size(1);
  const std::int64_t rows = x.numel() / channels;
  FastNorm norm{{1, rows, channels, channels}, running_mean, running_var, eps_, activation};
  if constexpr (kernels::kBuilt) {
    if (learns_from(x) && SharedStatistics::current() != nullptr) {
      measure_statistics(norm, x);
      const PooledMoments all = learn_together(x, norm.mean, norm.variance);
      norm.mean = all.mean;
      norm.variance = all.variance;
      norm.pool_sums = [all](std::span<double> sums) { pool_gradient_sums(all, sums); };
    } else if (learns_from(x)) {
      measure_statistics(norm, x);
      learn(norm);
    }
  }
  return norm;
}

bool has_batch_norm(const torch::nn::Module& network) {
  bool is_one = network.as<BatchNorm>() != nullptr;
  visit_torch_batch_norm(network, [&](const auto& /*norm*/) { is_one = true; });
  return is_one || std::ranges::any_of(network.children(),
                                       [](const auto& child) { return has_batch_norm(*child); });
}

void reset_batch_norm(torch::nn::Module& network) {
  network.apply([](torch::nn::Module& module) {
    if (!module.is_training()) {
      return;
    }
    if (auto* norm = module.as<BatchNorm>()) {
      norm->reset_statistics();
    }
    visit_torch_batch_norm(module, [](auto& norm) { norm.reset_running_stats(); });
  });
}

CumulativeStatistics::CumulativeStatistics(torch::nn::Module& network) {
  network.apply([&](torch::nn::Module& module) {
    if (auto* norm = module.as<BatchNorm>()) {
      norm->set_cumulative(true);
      restorers_.emplace_back([norm] { norm->set_cumulative(false); });
    }
    visit_torch_batch_norm(module, [&](auto& norm) {
      // A layer that is registered twice is visited twice.
      if (const std::optional<double> momentum = norm.options.momentum()) {
        norm.options.momentum(std::nullopt);
        restorers_.emplace_back([&norm, momentum] { norm.options.momentum(momentum); });
      }
    });
  });
}

CumulativeStatistics::~CumulativeStatistics() {
  for (const std::function<void()>& restore : restorers_) {
    restore();
  }
}

}  // namespace fovea::nn
