#include "fovea/train/optim/averaging.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <utility>

#include "fovea/base/process_group.h"
#include "fovea/nn/batch_norm.h"
#include "fovea/train/loop/stop.h"
#include "fovea/train/parallel/batch_share.h"
#include "fovea/train/run/weights.h"
#include "fovea/train/step/memory_order.h"

namespace fovea {

Ema::Ema(const torch::nn::Module& network, double decay, bool warmup)
    : live_(state_of(network)), decay_(decay), warmup_(warmup) {
  for (const auto& [name, tensor] : live_) {
    average_[name] = tensor.detach().clone();
    // A mask may hold infinities, whose mean is NaN.
    if (!tensor.is_floating_point() ||
        (!tensor.requires_grad() && tensor.isinf().any().item<bool>())) {
      copied_.insert(name);
    }
  }
}

double Ema::live_share() const {
  const auto count = static_cast<double>(updates_);
  return 1 - (warmup_ ? std::min(decay_, (1 + count) / (10 + count)) : decay_);
}

void Ema::update(const std::set<std::string>& done, const at::Tensor& skip) {
  const at::NoGradGuard no_gradients;
  std::vector<at::Tensor> averages;
  std::vector<at::Tensor> targets;
  std::vector<at::Tensor> counters;
  std::vector<at::Tensor> live_counters;
  for (const auto& [name, tensor] : live_) {
    if (copied_.contains(name)) {
      counters.push_back(average_.at(name));
      live_counters.push_back(tensor);
    } else if (!done.contains(name)) {
      averages.push_back(in_memory_order(average_.at(name)));
      targets.push_back(in_memory_order(tensor));
    }
  }
  // A skipped step has left the counters as they were.
  if (!counters.empty()) {
    at::_foreach_copy_(counters, live_counters);
  }
  if (!averages.empty() && skip.defined()) {
    // SGD with these settings is lerp, and unlike lerp it can be told on the device to do nothing.
    at::_fused_sgd_(averages, targets, {}, /*weight_decay=*/-1, /*momentum=*/0,
                    /*lr=*/-live_share(), /*dampening=*/0, /*nesterov=*/false, /*maximize=*/false,
                    /*is_first_step=*/false, /*grad_scale=*/{}, /*found_inf=*/skip);
  } else if (!averages.empty()) {
    at::_foreach_lerp_(averages, targets, live_share());
  }
  ++updates_;
}

void Ema::load(const StateDict& weights, std::int64_t updates) {
  assign_weights(average_, weights);
  updates_ = updates;
}

StateDict mean_weights(const std::vector<StateDict>& models) {
  StateDict mean = models.at(0);
  for (auto& [name, tensor] : mean) {
    if (tensor.is_floating_point()) {
      // In double, so that a frozen tensor comes out exactly as it went in.
      const at::Tensor sum = at::zeros_like(tensor, at::kDouble);
      for (const StateDict& model : models) {
        sum.add_(model.at(name));
      }
      tensor = (sum / static_cast<double>(models.size())).to(tensor.scalar_type());
    }
  }
  return mean;
}

void reestimate_batch_norm(Task& task, BatchPlan plan, const Machine& machine) {
  const at::NoGradGuard no_gradients;
  nn::reset_batch_norm(task.network());
  const nn::CumulativeStatistics cumulative(task.network());

  Loader loader(task.training_data(), own_rows(std::move(plan), task, 1), machine.workers,
                machine.device);
  while (const std::optional<Batch> batch = loader.next()) {
    throw_if_stop_requested();
    const OwnMicroBatch micro_batch = own_micro_batches(*batch, 1).front();
    const nn::SharedStatistics statistics(micro_batch.part);
    at::manual_seed(micro_batch.batch.draws.front().key.bits());
    const Autocast autocast(for_scoring(machine));
    task.forward(micro_batch.batch);
  }
}

void assign_weights(const StateDict& into, const StateDict& from) {
  const at::NoGradGuard no_gradients;
  for (const auto& [name, tensor] : from) {
    into.at(name).copy_(tensor);
  }
}

BorrowedWeights::BorrowedWeights(torch::nn::Module& network, const StateDict& weights)
    : network_(state_of(network)), own_(copy_to_cpu(network_)) {
  assign_weights(network_, weights);
}

BorrowedWeights::~BorrowedWeights() { assign_weights(network_, own_); }

}  // namespace fovea
