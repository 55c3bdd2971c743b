#include "fovea/train/step/stepper.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>

namespace fovea {
namespace {

double gradient_norm(const std::vector<at::Tensor>& gradients) {
  if (!gradients.empty() && !gradients.front().is_cpu()) {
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

// Fills it in place, because a CUDA graph reads it where it lies.
void set_device_scalar(at::Tensor& scalar, double value, at::Device device) {
  if (!scalar.defined()) {
    scalar = at::empty({}, at::device(device).dtype(at::kDouble));
  }
  scalar.fill_(value);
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

Stepper::Stepper(Task& task, const TrainSettings& settings, const Machine& machine,
                 StepGraphs::MakeGraphs make_graphs)
    : optimizer(task.network(), settings.optimizer),
      task_(task),
      settings_(settings),
      machine_(machine),
      buffers_(task.network()),
      rules_{.clip_norm = settings.clip_norm} {
  if (settings.ema > 0) {
    ema.emplace(task.network(), settings.ema, settings.ema_warmup.value_or(true));
  }
  if (process_group() != nullptr) {
    shared_pass_.emplace(task, machine, settings.sync_batch_norm, *process_group());
  } else if (machine.replays_steps && task.repeats_its_operations()) {
    if (!make_graphs) {
      make_graphs = [device = machine.device] { return CudaGraphs::make(device); };
    }
    graphs_.emplace(task.network(), std::move(make_graphs));
  }
  optimizer.clear_gradients();
}

StepResult Stepper::step(const Batch& batch, double schedule_factor, double loss_limit) {
  PendingStep pending = begin(batch, schedule_factor, loss_limit);
  return finish(pending);
}

PendingStep Stepper::begin(const Batch& batch, double schedule_factor, double loss_limit) {
  PendingStep pending{.loss_scale = scales_loss() ? loss_scale.scale : 1};
  const Update update{.schedule_factor = schedule_factor, .ema = ema ? &*ema : nullptr};
  if (machine_.runs_ahead) {
    pending.readback = step_on_device(batch, update, pending.loss_scale, loss_limit);
  } else {
    pending.result = step_on_host(batch, update, pending.loss_scale, loss_limit);
  }
  optimizer.clear_gradients();
  return pending;
}

StepResult Stepper::finish(PendingStep& pending) {
  const StepResult result = pending.readback ? pending.readback->wait() : pending.result;
  if (pending.readback && ema && result.skipped != SkipCause::none) {
    ema->uncount_update();
  }
  const bool overflowed = result.skipped == SkipCause::gradient_not_finite;
  // A step begun before the scale last changed says nothing about the new one.
  if (scales_loss() && (overflowed || result.skipped == SkipCause::none) &&
      pending.loss_scale == loss_scale.scale) {
    loss_scale.update(overflowed);
  }
  return result;
}

PassFigures Stepper::run_pass(const Batch& batch, const PassOptions& options) {
  return shared_pass_ ? shared_pass_->run(batch, options)
                      : accumulate_gradients(task_, batch, machine_, options);
}

double Stepper::whole_denominator(const std::string& term, const Batch& batch) const {
  return shared_pass_ ? shared_pass_->denominator(term) : task_.denominator(term, batch);
}

StepResult Stepper::step_on_host(const Batch& batch, Update update, double scale,
                                 double loss_limit) {
  Denominators denominators;
  const auto share = [&](const LossTerm& term) {
    // The whole batch's denominator makes the micro-batches add up to its gradient.
    if (!denominators.contains(term.name)) {
      denominators[term.name] = whole_denominator(term.name, batch);
    }
    return term.sum * (scale * term.factor / safe_denominator(denominators[term.name]));
  };
  buffers_.remember();
  const PassFigures figures =
      run_pass(batch, {.micro_batches = settings_.accumulate, .share = share});
  StepResult result = read_figures(figures, denominators);

  const double norm = gradient_norm(optimizer.gradients()) / scale;
  if (!std::isfinite(result.loss.loss())) {
    result.skipped = SkipCause::loss_not_finite;
  } else if (result.loss.loss() >= loss_limit) {
    result.skipped = SkipCause::loss_too_large;
  } else if (!std::isfinite(norm)) {
    result.skipped = SkipCause::gradient_not_finite;
  }
  if (result.skipped != SkipCause::none) {
    buffers_.restore();
    return result;
  }
  // The 1e-6 is that of PyTorch's clip_grad_norm_.
  const double clipping =
      settings_.clip_norm ? std::min(1.0, *settings_.clip_norm / (norm + 1e-6)) : 1;
  update.gradient_factor = clipping / scale;
  optimizer.step(update);
  return result;
}

VerdictReadback Stepper::step_on_device(const Batch& batch, Update update, double scale,
                                        double loss_limit) {
  set_device_scalar(rules_.loss_scale, scale, machine_.device);
  set_device_scalar(rules_.loss_limit, loss_limit, machine_.device);
  Denominators denominators;
  const auto denominator_of = [&](const std::string& term) {
    if (!denominators.contains(term)) {
      denominators[term] = whole_denominator(term, batch);
      set_device_scalar(rules_.denominators[term], safe_denominator(denominators[term]),
                        machine_.device);
    }
    return rules_.denominators[term];
  };
  const auto prepare = [&](const DeviceVerdict& earlier) {
    for (const PassFigures::Figure& term : earlier.figures.terms) {
      denominator_of(term.name);
    }
  };
  const auto share = [&](const LossTerm& term) {
    return term.sum * (rules_.loss_scale * term.factor / denominator_of(term.name));
  };
  const auto pass = [&](const Batch& inputs, bool is_captured) {
    buffers_.remember();
    try {
      PassFigures figures = run_pass(
          inputs,
          {.micro_batches = settings_.accumulate, .share = share, .seeds_generator = !is_captured});
      DeviceVerdict verdict = judge_on_device(std::move(figures), optimizer.gradients(), rules_);
      buffers_.restore_if(verdict.skip);
      return verdict;
    } catch (const c10::OutOfMemoryError&) {
      // A capture has run nothing, and so has neither changed nor remembered the buffers.
      if (!is_captured) {
        buffers_.restore();
      }
      throw;
    }
  };

  const DeviceVerdict verdict = graphs_ ? graphs_->run(batch, prepare, pass) : pass(batch, false);
  update.skip = verdict.skip;
  if (scales_loss() || settings_.clip_norm) {
    update.gradient_divisor = verdict.gradient_divisor;
  }
  optimizer.step(update);
  return {verdict, std::move(denominators)};
}

}  // namespace fovea
