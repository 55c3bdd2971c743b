#include "fovea/train/evaluate.h"

#include <ATen/ATen.h>
#include <c10/util/ScopeExit.h>

#include "fovea/base/progress.h"
#include "fovea/data/loader.h"
#include "fovea/train/loss_sums.h"
#include "fovea/train/progress_line.h"
#include "fovea/train/stop.h"

namespace fovea {
namespace {

constexpr std::int64_t kValidationLogInterval = 50;

// Copies, because a view would keep a whole batch alive.
Fields copied_to_cpu(const Fields& fields) {
  Fields copy;
  for (const auto& [name, tensor] : fields) {
    copy.set(name, tensor.to(at::kCPU, tensor.scalar_type(), false, true));
  }
  return copy;
}

// Enters evaluation mode, and gives the function that puts each part back in the mode it had.
auto enter_evaluation_mode(torch::nn::Module& network) {
  std::vector<std::pair<torch::nn::Module*, bool>> modes = {{&network, network.is_training()}};
  for (const auto& part : network.modules(false)) {
    modes.emplace_back(part.get(), part->is_training());
  }
  network.eval();
  return [modes] {
    for (const auto& [part, was_training] : modes) {
      part->train(was_training);
    }
  };
}

}  // namespace

Evaluation evaluate(Task& task, const Dataset& data, const Machine& machine,
                    std::int64_t batch_size, std::int64_t seed) {
  const at::NoGradGuard no_gradients;
  const auto restore_modes = c10::make_scope_exit(enter_evaluation_mode(task.network()));
  const BatchPlan plan = evaluation_plan(data.size(), batch_size, seed);
  Loader loader(data, plan, machine.workers, machine.device);
  ProgressLine progress(kValidationLogInterval, nullptr);

  Evaluation evaluation;
  LossSums sums;
  std::vector<Fields> rows;
  Timer timer;
  while (const std::optional<Batch> batch = loader.next()) {
    throw_if_stop_requested();
    const double waiting_seconds = timer.seconds();
    at::manual_seed(batch->draws.front().key.bits());
    Fields outputs;
    {
      const Autocast autocast(machine);
      outputs = widen(task.forward(*batch));
    }
    LossSums batch_sums;
    for (const LossTerm& term : task.validation_loss(outputs, *batch)) {
      batch_sums.add({.name = term.name,
                      .sum = term.factor * term.sum.item<double>(),
                      .denominator = task.denominator(term.name, *batch)});
    }
    sums.add(batch_sums);
    rows.push_back(copied_to_cpu(task.score_rows(outputs, *batch)));
    evaluation.samples += batch->size();
    progress.show({.step = std::ssize(rows),
                   .total_steps = plan.batches,
                   .samples = batch->size(),
                   .loss = batch_sums.means(),
                   .seconds = timer.restart(),
                   .waiting_seconds = waiting_seconds});
  }

  evaluation.metrics = sums.means();
  if (evaluation.samples > 0) {
    evaluation.rows = concatenate_fields(rows);
    for (const auto& [name, value] : task.score(evaluation.rows)) {
      evaluation.metrics.set(name, value);
    }
  }
  return evaluation;
}

void predict_batches(const std::vector<Predictor>& models, const Dataset& data,
                     const Machine& machine, std::int64_t batch_size,
                     const std::function<void(const Batch&, const std::vector<Fields>&)>& consume) {
  Loader loader(data, evaluation_plan(data.size(), batch_size, 0), machine.workers, machine.device);
  Progress progress("predicting", data.size());
  while (const std::optional<Batch> batch = loader.next()) {
    std::vector<Fields> outputs;
    outputs.reserve(models.size());
    for (const Predictor& model : models) {
      const at::NoGradGuard no_gradients;
      const Autocast autocast(machine);
      outputs.push_back(copied_to_cpu(widen(model(*batch))));
    }
    consume(*batch, outputs);
    progress.advance(batch->size());
  }
}

Fields mean_fields(const std::vector<Fields>& outputs) {
  Fields mean;
  for (const auto& [name, first] : outputs.at(0)) {
    at::Tensor sum = first;
    for (std::size_t index = 1; index < outputs.size(); ++index) {
      sum = sum + outputs[index][name];
    }
    mean.set(name, outputs.size() > 1 ? sum / static_cast<double>(outputs.size()) : sum);
  }
  return mean;
}

}  // namespace fovea
