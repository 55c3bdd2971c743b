#include "fovea/train/parallel/gradient_reducer.h"

#include <ATen/ATen.h>
#include <c10/util/ScopeExit.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/function_hook.h>
#include <torch/csrc/autograd/variable.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace fovea {
namespace {

// Several buckets let sending overlap with computing; small ones would only add latency.
constexpr std::size_t kBucketsWanted = 4;
constexpr std::size_t kSmallestBucketBytes = std::size_t{1} << 20;
constexpr std::size_t kLargestBucketBytes = std::size_t{25} << 20;
// In values. The fused optimisers are faster on aligned gradients.
constexpr std::int64_t kGradientAlignment = 16;

struct GradientHook : torch::autograd::PostAccumulateGradHook {
  explicit GradientHook(std::function<void()> action) : on_ready(std::move(action)) {}
  void operator()(const at::Tensor& /*parameter*/) override { on_ready(); }
  std::function<void()> on_ready;
};

std::unordered_set<const torch::autograd::Node*> nodes_behind(const std::vector<LossTerm>& terms) {
  std::unordered_set<const torch::autograd::Node*> seen;
  std::vector<const torch::autograd::Node*> open;
  for (const LossTerm& term : terms) {
    open.push_back(term.sum.grad_fn().get());
  }
  while (!open.empty()) {
    const torch::autograd::Node* node = open.back();
    open.pop_back();
    if (node != nullptr && seen.insert(node).second) {
      for (const torch::autograd::Edge& edge : node->next_edges()) {
        open.push_back(edge.function.get());
      }
    }
  }
  return seen;
}

}  // namespace

GradientReducer::GradientReducer(const std::vector<at::Tensor>& parameters, ProcessGroup& group)
    : group_(group) {
  std::unordered_set<const c10::TensorImpl*> seen;
  for (auto parameter = parameters.rbegin(); parameter != parameters.rend(); ++parameter) {
    if (!parameter->defined() || !seen.insert(parameter->unsafeGetTensorImpl()).second) {
      continue;
    }
    const auto on_ready = [this, index = parameters_.size()] {
      if (is_reducing_) {
        is_awaited_[index] = false;
        send_ready_buckets();
      }
    };
    torch::autograd::impl::set_post_acc_grad_hooks(*parameter,
                                                   std::make_unique<GradientHook>(on_ready));
    parameters_.push_back(*parameter);
  }
  is_awaited_.resize(parameters_.size());
}

GradientReducer::~GradientReducer() {
  for (const at::Tensor& parameter : parameters_) {
    torch::autograd::impl::set_post_acc_grad_hooks(parameter, nullptr);
  }
}

std::vector<double> GradientReducer::find_uses(const std::vector<LossTerm>& terms) {
  const auto nodes = nodes_behind(terms);
  std::vector<double> uses(parameters_.size());
  for (std::size_t index = 0; index < parameters_.size(); ++index) {
    const at::Tensor& parameter = parameters_[index];
    is_awaited_[index] =
        nodes.contains(torch::autograd::impl::try_get_grad_accumulator(parameter).get());
    uses[index] = is_awaited_[index] ? 1 : parameter.grad().defined() ? 0.5 : 0;
  }
  return uses;
}

void GradientReducer::backward(const at::Tensor& loss, std::span<const double> uses) {
  std::vector<bool> is_used(uses.size());
  std::transform(uses.begin(), uses.end(), is_used.begin(), [](double count) { return count > 0; });
  if (is_used != is_used_) {
    is_used_ = std::move(is_used);
    lay_out_buckets();
  }
  const auto stop_reducing = c10::make_scope_exit([&] {
    is_reducing_ = false;
    arrivals_.clear();
  });
  // A rank that waits for fewer gradients would send a bucket earlier than the others, ahead of a
  // BatchNorm's sum. So then all wait for the end of the pass.
  is_reducing_ =
      std::ranges::all_of(uses, [&](double count) { return count == 0 || count == group_.size(); });
  if (loss.requires_grad()) {
    loss.backward();
  }
  is_awaited_.assign(parameters_.size(), false);
  send_ready_buckets();
  for (const std::function<void()>& await_arrival : arrivals_) {
    await_arrival();
  }
}

void GradientReducer::lay_out_buckets() {
  std::size_t total = 0;
  for (std::size_t index = 0; index < parameters_.size(); ++index) {
    total += is_used_[index] ? parameters_[index].nbytes() : 0;
  }
  const std::size_t limit =
      std::clamp(total / kBucketsWanted, kSmallestBucketBytes, kLargestBucketBytes);

  buckets_.clear();
  std::vector<std::size_t> members;
  std::size_t bytes = 0;
  for (std::size_t index = 0; index < parameters_.size(); ++index) {
    if (!is_used_[index]) {
      continue;
    }
    if (!members.empty() &&
        (bytes >= limit || parameters_[index].dtype() != parameters_[members.front()].dtype())) {
      add_bucket(std::exchange(members, {}));
      bytes = 0;
    }
    members.push_back(index);
    bytes += parameters_[index].nbytes();
  }
  if (!members.empty()) {
    add_bucket(std::move(members));
  }
}

void GradientReducer::add_bucket(std::vector<std::size_t> members) {
  std::vector<std::int64_t> starts = {0};
  for (const std::size_t index : members) {
    const std::int64_t end = starts.back() + parameters_[index].numel();
    starts.push_back((end + kGradientAlignment - 1) / kGradientAlignment * kGradientAlignment);
  }
  Bucket bucket{.values = at::zeros({starts.back()}, parameters_[members.front()].options())};
  for (std::size_t member = 0; member < members.size(); ++member) {
    const at::Tensor& parameter = parameters_[members[member]];
    bucket.views.push_back(
        bucket.values.as_strided(parameter.sizes(), parameter.strides(), starts[member]));
  }
  bucket.members = std::move(members);
  buckets_.push_back(std::move(bucket));
}

void GradientReducer::send_ready_buckets() {
  const at::NoGradGuard no_gradients;
  while (arrivals_.size() < buckets_.size()) {
    const Bucket& bucket = buckets_[arrivals_.size()];
    if (std::ranges::any_of(bucket.members,
                            [&](std::size_t index) -> bool { return is_awaited_[index]; })) {
      return;
    }
    std::vector<at::Tensor> gradients;
    for (std::size_t member = 0; member < bucket.members.size(); ++member) {
      at::Tensor& gradient = parameters_[bucket.members[member]].mutable_grad();
      gradients.push_back(gradient.defined() ? gradient : at::zeros_like(bucket.views[member]));
      gradient = bucket.views[member];
    }
    at::_foreach_copy_(bucket.views, gradients);
    arrivals_.push_back(group_.start_sum(bucket.values));
  }
}

}  // namespace fovea
