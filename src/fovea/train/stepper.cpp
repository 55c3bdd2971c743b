#include "fovea/train/stepper.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>

#include "fovea/base/error.h"

namespace fovea {
namespace {

double gradient_norm(const std::vector<at::Tensor>& gradients) {
  if (!gradients.front().is_cpu()) {
    return at::stack(at::_foreach_norm(gradients)).norm().item<double>();
  }
  // On a CPU a dot product is several times quicker than norm().
  double squares = 0;
  for (const at::Tensor& gradient : gradients) {
    const at::Tensor flat = gradient.is_non_overlapping_and_dense()
                                ? gradient.as_strided({gradient.numel()}, {1})
                                : gradient.flatten();
    squares += at::dot(flat, flat).item<double>();
  }
  return std::sqrt(squares);
}

void copy_each(const std::vector<at::Tensor>& into, const std::vector<at::Tensor>& from) {
  if (!into.empty()) {
    at::_foreach_copy_(into, from);
  }
}

}  // namespace

void LossScale::update(bool overflowed) {
  constexpr std::int64_t growth_interval = 2000;
  good_steps = overflowed ? 0 : good_steps + 1;
  if (overflowed) {
    scale /= 2;
  } else if (good_steps == growth_interval) {
    scale *= 2;
    good_steps = 0;
  }
}

Stepper::Stepper(Task& task, const TrainSettings& settings, const Machine& machine)
    : optimizer(task.network(), settings.optimizer),
      task_(task),
      settings_(settings),
      machine_(machine) {
  if (settings.ema > 0) {
    ema.emplace(task.network(), settings.ema, settings.ema_warmup);
  }
  for (const at::Tensor& buffer : task.network().buffers()) {
    if (buffer.defined()) {
      buffers_.push_back(buffer);
      buffers_before_.push_back(at::empty_like(buffer));
    }
  }
  optimizer.clear_gradients();
}

StepResult Stepper::step(const Batch& batch, double schedule_factor, double loss_limit) {
  const bool scales_loss = machine_.precision == at::kHalf;
  const double scale = scales_loss ? loss_scale.scale : 1;
  copy_each(buffers_before_, buffers_);

  StepResult result = accumulate_gradients(batch, scale);
  if (!std::isfinite(result.loss.loss())) {
    result.skipped = SkipCause::loss_not_finite;
  } else if (result.loss.loss() >= loss_limit) {
    result.skipped = SkipCause::loss_too_large;
  } else {
    result.skipped = prepare_gradients(scale);
    if (scales_loss) {
      loss_scale.update(result.skipped != SkipCause::none);
    }
  }

  if (result.skipped == SkipCause::none) {
    optimizer.step(schedule_factor);
    if (ema) {
      ema->update();
    }
  } else {
    copy_each(buffers_, buffers_before_);
  }
  optimizer.clear_gradients();
  return result;
}

StepResult Stepper::accumulate_gradients(const Batch& batch, double scale) {
  StepResult result;
  std::map<std::string, double> denominators;
  const std::int64_t pieces = std::min<std::int64_t>(settings_.accumulate, batch.size());
  for (std::int64_t index = 0; index < pieces; ++index) {
    const Batch piece = pieces == 1 ? batch
                                    : batch.slice(batch.size() * index / pieces,
                                                  batch.size() * (index + 1) / pieces);
    // A user's network that draws from PyTorch's generator resumes exactly too.
    at::manual_seed(piece.draws.front().key.bits());
    Fields outputs;
    {
      const Autocast autocast(machine_);
      outputs = widen(task_.forward(piece));
    }
    const std::vector<LossTerm> terms = task_.loss(outputs, piece);
    if (terms.empty()) {
      throw Error("Task::loss gave no terms");
    }
    at::Tensor total;
    for (const LossTerm& term : terms) {
      // The whole batch's denominator makes the pieces add up to its gradient.
      if (!denominators.contains(term.name)) {
        denominators[term.name] = task_.denominator(term.name, batch);
        result.loss.add({.name = term.name, .denominator = denominators[term.name]});
      }
      const at::Tensor share =
          term.sum * (scale * term.factor / safe_denominator(denominators[term.name]));
      total = total.defined() ? total + share : share;
    }
    if (total.requires_grad()) {
      total.backward();
    }

    const at::NoGradGuard no_gradients;
    for (const LossTerm& term : terms) {
      result.loss.add({.name = term.name, .sum = term.factor * term.sum.item<double>()});
    }
    add_sums(result.running_sums, task_.running_sums(outputs, piece));
  }
  return result;
}

// Undoes the loss scale and clips, in one pass.
SkipCause Stepper::prepare_gradients(double scale) {
  const std::vector<at::Tensor> gradients = optimizer.gradients();
  if (gradients.empty()) {
    return SkipCause::none;
  }
  const double norm = gradient_norm(gradients) / scale;
  if (!std::isfinite(norm)) {
    return SkipCause::gradient_not_finite;
  }
  // The 1e-6 is that of PyTorch's clip_grad_norm_.
  const double clipping =
      settings_.clip_norm ? std::min(1.0, *settings_.clip_norm / (norm + 1e-6)) : 1;
  if (clipping != 1 || scale != 1) {
    at::_foreach_mul_(gradients, clipping / scale);
  }
  return SkipCause::none;
}

}  // namespace fovea
