#include "fovea/train/evaluate.h"

#include <ATen/ATen.h>
#include <c10/util/ScopeExit.h>

#include "fovea/base/log/progress.h"
#include "fovea/data/batch/loader.h"
#include "fovea/train/loop/progress_line.h"
#include "fovea/train/parallel/sharing.h"
#include "fovea/train/step/batch_room.h"
#include "fovea/train/step/loss_sums.h"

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

// The rows, with `samples` and the `loss` sums as notes.
Parcel score_batch(Task& task, const Batch& batch, const Machine& machine) {
  at::manual_seed(batch.draws.front().key.bits());
  Fields outputs;
  {
    const Autocast autocast(machine);
    outputs = widen(task.forward(batch));
  }
  LossSums sums;
  for (const LossTerm& term : task.validation_loss(outputs, batch)) {
    sums.add({.name = term.name,
              .sum = term.factor * term.sum.item<double>(),
              .denominator = task.denominator(term.name, batch)});
  }
  return {copied_to_cpu(task.score_rows(outputs, batch)),
          {{"samples", batch.size()}, {"loss", sums.to_json()}}};
}

}  // namespace

Evaluation evaluate(Task& task, const Dataset& data, const Machine& machine,
                    std::int64_t batch_size, std::int64_t seed) {
  const at::NoGradGuard no_gradients;
  const auto restore_modes = c10::make_scope_exit(enter_evaluation_mode(task.network()));
  const BatchPlan plan = evaluation_plan(data.size(), batch_size, seed);
  Loader loader(data, own_batches(plan), machine.workers, machine.device);
  ProgressLine progress(kValidationLogInterval, nullptr, machine.device);

  Evaluation evaluation;
  LossSums sums;
  std::vector<Fields> rows;
  Timer timer;
  double waiting_seconds = 0;
  const auto score_next = [&](std::int64_t /*index*/) {
    const Batch batch = loader.next().value();
    waiting_seconds = timer.seconds();
    return score_batch(task, batch, for_scoring(machine));
  };
  share_out(plan.batches, Audience::all, score_next, [&](std::int64_t index, const Parcel& scored) {
    const LossSums batch_sums = LossSums::from_json(scored.notes.at("loss"));
    const std::int64_t samples = scored.notes.at("samples");
    sums.add(batch_sums);
    rows.push_back(scored.tensors);
    evaluation.samples += samples;
    progress.show({.step = index + 1,
                   .total_steps = plan.batches,
                   .samples = samples,
                   .loss = batch_sums.means(),
                   .seconds = timer.restart(),
                   .waiting_seconds = std::exchange(waiting_seconds, 0)});
  });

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
  require_room_to_predict(data, batch_size, machine, [&](const Batch& batch) {
    const at::NoGradGuard no_gradients;
    const Autocast autocast(machine);
    models.front()(batch);
  });
  const BatchPlan plan = evaluation_plan(data.size(), batch_size, 0);
  Loader loader(data, own_batches(plan), machine.workers, machine.device);
  Progress progress("predicting", data.size());
  Batch own;
  const auto predict_next = [&](std::int64_t /*index*/) {
    own = loader.next().value();
    const at::NoGradGuard no_gradients;
    Parcel all;
    for (std::size_t model = 0; model < models.size(); ++model) {
      const Autocast autocast(machine);
      for (const auto& [name, tensor] : copied_to_cpu(widen(models[model](own)))) {
        all.tensors.set(fmt::format("{}/{}", model, name), tensor);
      }
    }
    return all;
  };
  share_out(plan.batches, Audience::all, predict_next, [&](std::int64_t index, const Parcel& all) {
    std::vector<Fields> outputs(models.size());
    for (const auto& [name, tensor] : all.tensors) {
      outputs[std::stoul(name)].set(name.substr(name.find('/') + 1), tensor);
    }
    const Batch batch = process_count() == 1 ? own : Batch{.draws = plan.draws(index)};
    consume(batch, outputs);
    progress.advance(batch.size());
  });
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
