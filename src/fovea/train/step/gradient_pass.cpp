#include "fovea/train/step/gradient_pass.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/train/parallel/batch_share.h"
#include "fovea/train/step/loss_sums.h"

namespace fovea {
namespace {

void add_figure(std::vector<PassFigures::Figure>& figures, const std::string& name,
                const at::Tensor& value, double factor) {
  at::Tensor wide = value.detach().to(at::kDouble).reshape({});
  if (factor != 1) {
    wide = wide * factor;
  }
  const auto found = std::ranges::find(figures, name, &PassFigures::Figure::name);
  if (found == figures.end()) {
    figures.push_back({name, wide});
  } else {
    found->value = found->value + wide;
  }
}

}  // namespace

PassFigures accumulate_gradients(Task& task, const Batch& batch, const Machine& machine,
                                 const PassOptions& options) {
  PassFigures figures;
  for (const auto& [first, end, part] : row_shares(batch.size(), options.micro_batches, 0, 1)) {
    const Batch micro_batch = end - first == batch.size() ? batch : batch.slice(first, end);
    const ForwardPass pass = forward_micro_batch(task, micro_batch, machine, options);
    if (const at::Tensor loss = total_loss(pass.terms, options); loss.requires_grad()) {
      loss.backward();
    }
    add_figures(figures, task, pass, micro_batch);
  }
  return figures;
}

ForwardPass forward_micro_batch(Task& task, const Batch& micro_batch, const Machine& machine,
                                const PassOptions& options) {
  if (options.seeds_generator) {
    // A user's network that draws from PyTorch's generator resumes exactly too.
    at::manual_seed(micro_batch.draws.front().key.bits());
  }
  ForwardPass pass;
  {
    const Autocast autocast(machine);
    pass.outputs = widen(task.forward(micro_batch));
  }
  pass.terms = task.loss(pass.outputs, micro_batch);
  if (pass.terms.empty()) {
    throw Error("Task::loss gave no terms");
  }
  return pass;
}

at::Tensor total_loss(const std::vector<LossTerm>& terms, const PassOptions& options) {
  at::Tensor total;
  for (const LossTerm& term : terms) {
    const at::Tensor share = options.share(term);
    total = total.defined() ? total + share : share;
  }
  return total;
}

void add_figures(PassFigures& figures, Task& task, const ForwardPass& pass,
                 const Batch& micro_batch, double weight) {
  const at::NoGradGuard no_gradients;
  for (const LossTerm& term : pass.terms) {
    add_figure(figures.terms, term.name, term.sum, weight * term.factor);
  }
  for (const auto& [name, value] : task.running_totals(pass.outputs, micro_batch)) {
    add_figure(figures.running_totals, name, value, weight);
  }
  for (const auto& [name, value] : task.running_sums(pass.outputs, micro_batch)) {
    add_sums(figures.running_sums, {{name, weight * value}});
  }
}

}  // namespace fovea
