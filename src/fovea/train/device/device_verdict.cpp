#include "fovea/train/device/device_verdict.h"

#include <ATen/ATen.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <utility>

namespace fovea {
namespace {

at::Tensor with_cause(const at::Tensor& cause, const at::Tensor& applies, SkipCause value) {
  return cause.masked_fill(applies, static_cast<int>(value));
}

}  // namespace

StepResult read_figures(const PassFigures& figures, const Denominators& denominators) {
  StepResult result{.running_sums = figures.running_sums};
  for (const auto& [name, sum] : figures.terms) {
    result.loss.add(
        {.name = name, .sum = sum.item<double>(), .denominator = denominators.at(name)});
  }
  for (const auto& [name, total] : figures.running_totals) {
    add_sums(result.running_sums, {{name, total.item<double>()}});
  }
  return result;
}

DeviceVerdict judge_on_device(PassFigures figures, const std::vector<at::Tensor>& gradients,
                              const DeviceRules& rules) {
  const at::NoGradGuard no_gradients;
  const at::Tensor zero = at::zeros_like(rules.loss_scale);
  at::Tensor loss = zero;
  std::vector<at::Tensor> values;
  values.reserve(figures.terms.size() + figures.running_totals.size() + 1);
  for (const auto& [name, sum] : figures.terms) {
    values.push_back(sum.to(zero.device()));
    loss = loss + values.back() / rules.denominators.at(name);
  }
  for (const auto& [name, total] : figures.running_totals) {
    values.push_back(total.to(zero.device()));
  }
  const at::Tensor norm =
      gradients.empty() ? zero : at::stack(at::_foreach_norm(gradients)).norm() / rules.loss_scale;

  at::Tensor cause = with_cause(zero, ~norm.isfinite(), SkipCause::gradient_not_finite);
  cause = with_cause(cause, loss >= rules.loss_limit, SkipCause::loss_too_large);
  cause = with_cause(cause, ~loss.isfinite(), SkipCause::loss_not_finite);
  values.push_back(cause);

  at::Tensor divisor = rules.loss_scale;
  if (rules.clip_norm) {
    // The 1e-6 is that of PyTorch's clip_grad_norm_.
    divisor = divisor * ((norm + 1e-6) / *rules.clip_norm).clamp_min(1);
  }
  return {.figures = std::move(figures),
          .packed = at::stack(values),
          .skip = (cause != 0).to(at::kFloat),
          .gradient_divisor = divisor.to(at::kFloat)};
}

VerdictReadback::VerdictReadback(const DeviceVerdict& verdict, Denominators denominators)
    : figures_(verdict.figures),
      denominators_(std::move(denominators)),
      packed_(verdict.packed.to(at::kCPU, at::kDouble, /*non_blocking=*/true, /*copy=*/true)) {
  const at::Device device = verdict.packed.device();
  if (!device.is_cpu()) {
    arrival_.emplace(device.type());
    arrival_->record(c10::impl::VirtualGuardImpl(device.type()).getStream(device));
  }
}

StepResult VerdictReadback::wait() {
  if (arrival_) {
    arrival_->synchronize();
  }
  std::int64_t place = 0;
  for (auto* list : {&figures_.terms, &figures_.running_totals}) {
    for (PassFigures::Figure& figure : *list) {
      figure.value = packed_[place++];
    }
  }
  StepResult result = read_figures(figures_, denominators_);
  result.skipped = static_cast<SkipCause>(packed_[place].item<int>());
  return result;
}

}  // namespace fovea
