#include "fovea/train/gradient_pass.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "fovea/base/error.h"
#include "fovea/train/loss_sums.h"

namespace fovea {
namespace {

void add_figure(std::vector<PassFigures::Figure>& figures, const std::string& name,
                const at::Tensor& value, double factor = 1) {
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

void pass_over_piece(Task& task, const Batch& piece, const Machine& machine,
                     const PassOptions& options, PassFigures& figures) {
  if (options.seeds_generator) {
    // A user's network that draws from PyTorch's generator resumes exactly too.
    at::manual_seed(piece.draws.front().key.bits());
  }
  Fields outputs;
  {
    const Autocast autocast(machine);
    outputs = widen(task.forward(piece));
  }
  const std::vector<LossTerm> terms = task.loss(outputs, piece);
  if (terms.empty()) {
    throw Error("Task::loss gave no terms");
  }
  at::Tensor total;
  for (const LossTerm& term : terms) {
    const at::Tensor share = options.share(term);
    total = total.defined() ? total + share : share;
  }
  if (total.requires_grad()) {
    total.backward();
  }

  const at::NoGradGuard no_gradients;
  for (const LossTerm& term : terms) {
    add_figure(figures.terms, term.name, term.sum, term.factor);
  }
  for (const auto& [name, value] : task.running_totals(outputs, piece)) {
    add_figure(figures.running_totals, name, value);
  }
  add_sums(figures.running_sums, task.running_sums(outputs, piece));
}

}  // namespace

PassFigures accumulate_gradients(Task& task, const Batch& batch, const Machine& machine,
                                 const PassOptions& options) {
  PassFigures figures;
  const std::int64_t size = batch.size();
  const std::int64_t pieces = std::min(options.pieces, size);
  for (std::int64_t index = 0; index < pieces; ++index) {
    pass_over_piece(
        task, pieces == 1 ? batch : batch.slice(size * index / pieces, size * (index + 1) / pieces),
        machine, options, figures);
  }
  return figures;
}

}  // namespace fovea
