// processes_probe N: trains a small network in several ways in N processes, and prints the weights
// and figures that each way ends with.
#include <cstdio>
#include <limits>

#include "fovea/base/process_group.h"
#include "fovea/nn/batch_norm.h"
#include "fovea/nn/conv.h"
#include "fovea/nn/linear.h"
#include "fovea/train/processes.h"
#include "fovea/train/run/weights.h"
#include "fovea/train/trainer.h"

namespace fovea {
namespace {

/// Every kind of BatchNorm, a head that only marked samples use, and one that none does.
struct BranchingTask : Task, torch::nn::Module {
  static Fields rows(std::int64_t count) {
    return {{"x", (at::randn({count, 3, 6, 6}) * 2) + 5},
            {"y", at::randn({count, 1})},
            {"marked", (at::arange(count) % 6) == 1}};
  }

  torch::nn::Module& network() override { return *this; }
  const Dataset& training_data() const override { return *training; }
  const Dataset* validation_data() const override { return validation.get(); }

  Fields forward(const Batch& batch) override {
    at::Tensor map = stem_norm->forward_pooled(stem->forward(batch["x"]), {3, 2, 1});
    map = residual_norm->forward(body->forward(map), nn::Activation::relu, map);
    map = smooth_norm->forward(map, nn::Activation::silu);
    const at::Tensor features = flat_norm->forward(map.flatten(1));
    at::Tensor y = head->forward(features);
    if (batch["marked"].any().item<bool>()) {
      y = y + (rare_head->forward(features) * batch["marked"].unsqueeze(1));
    }
    return {{"y", y}};
  }
  std::vector<LossTerm> loss(const Fields& outputs, const Batch& batch) override {
    const at::Tensor errors = (outputs["y"] - batch["y"]).squeeze(1);
    return {{"square", (errors.square() * batch.weights()).sum()},
            {"marked", (errors.square() * batch["marked"]).sum(), 0.5}};
  }
  double denominator(const std::string& term, const Batch& batch) const override {
    return term == "marked" ? batch["marked"].sum().item<double>()
                            : static_cast<double>(batch.size());
  }
  Metrics running_sums(const Fields& /*outputs*/, const Batch& batch) override {
    return {{"marks", batch["marked"].sum().item<double>()}};
  }

  nn::Conv2d stem =
      register_module("stem", nn::Conv2d(nn::Conv2dOptions{.in = 3, .out = 4, .kernel = 3}));
  nn::BatchNorm stem_norm = register_module("stem_norm", nn::BatchNorm(4));
  nn::Conv2d body =
      register_module("body", nn::Conv2d(nn::Conv2dOptions{.in = 4, .out = 4, .kernel = 1}));
  nn::BatchNorm residual_norm = register_module("residual_norm", nn::BatchNorm(4));
  nn::BatchNorm smooth_norm = register_module("smooth_norm", nn::BatchNorm(4));
  nn::BatchNorm flat_norm = register_module("flat_norm", nn::BatchNorm(16, 0.1));
  nn::Linear head = register_module("head", nn::Linear(16, 1));
  nn::Linear rare_head = register_module("rare_head", nn::Linear(16, 1));
  nn::Linear idle_head = register_module("idle_head", nn::Linear(16, 1));
  std::shared_ptr<Dataset> training = table_dataset(rows(11));
  std::shared_ptr<Dataset> validation = table_dataset(rows(2));
};

struct ProbeWay {
  std::string name;
  std::function<void(BranchingTask&, TrainSettings&, MachineSettings&, Hooks&)> set_up;
};

std::vector<double> train_one_way(const ProbeWay& way) {
  at::manual_seed(1);
  BranchingTask task;
  // Each rank starts from other weights, and must take those of rank 0.
  task.head->bias.data().add_(process_rank());
  TrainSettings settings{.epochs = 2, .batch_size = 5, .ema = 0.5, .average_best = 2};
  settings.optimizer = {.name = "sgd", .lr = 0.01, .weight_decay = 0.5};
  MachineSettings machine{.device = "cpu", .threads = 1};
  Hooks hooks;
  way.set_up(task, settings, machine, hooks);
  Machine chosen = set_up_machine(own_share(machine));
  chosen.runs_ahead = way.name == "decided on the device";
  Trainer trainer(task, settings, chosen);
  trainer.hooks() = hooks;
  const FitResult result = trainer.fit();

  Meter meter;
  for (int value = process_rank(); value < 6; value += process_count()) {
    meter.add(value, value);
  }
  std::vector<double> figures = {
      meter.across_processes().overall_mean(), static_cast<double>(result.skipped_steps),
      static_cast<double>(result.validation.samples), result.validation.metrics["loss"]};
  for (const auto& [name, value] : result.history.back().train) {
    figures.push_back(value);
  }
  for (const auto& [name, tensor] : state_of(task)) {
    const at::Tensor values = tensor.detach().to(at::kDouble).contiguous();
    std::copy_n(values.const_data_ptr<double>(), values.numel(), std::back_inserter(figures));
  }
  return figures;
}

std::vector<ProbeWay> probe_ways() {
  const auto spoil_a_sample = [](auto& task, auto&, auto&, auto&) {
    const Fields rows = BranchingTask::rows(11);
    rows["y"][4] = std::numeric_limits<float>::quiet_NaN();
    task.training = table_dataset(rows);
  };
  return {
      {"plain", [](auto&, auto&, auto&, auto&) {}},
      {"reference kernels",
       [](auto&, auto&, auto& machine, auto&) { machine.kernels = "reference"; }},
      {"micro-batches", [](auto&, auto& settings, auto&, auto&) { settings.accumulate = 3; }},
      {"the last epoch", [](auto&, auto& settings, auto&, auto&) { settings.average_best = 0; }},
      {"frozen stem", [](auto&, auto& settings, auto&, auto&) { settings.freeze = {"stem*"}; }},
      {"own statistics",
       [](auto&, auto& settings, auto&, auto&) { settings.sync_batch_norm = false; }},
      {"skipped steps", spoil_a_sample},
      {"decided on the device", spoil_a_sample},
      {"ready-made batches",
       [](auto& task, auto& settings, auto&, auto&) {
         task.training = batch_dataset({BranchingTask::rows(7), BranchingTask::rows(2)});
         settings.batch_size = 1;
       }},
      {"hooks over the whole batch", [](auto&, auto&, auto&, auto& hooks) {
         hooks.change_batch = [](Batch& batch, Position) {
           batch.fields.set("x", batch["x"] + batch["x"].roll(1, 0));
         };
         hooks.change_sample_weights = [](const at::Tensor& weights, Position) {
           return weights.cumsum(0) / weights.sum();
         };
       }}};
}

}  // namespace
}  // namespace fovea

int main(int /*count*/, char** words) {  // NOLINT(bugprone-exception-escape)
  using namespace fovea;
  join_processes({.processes = std::stoi(words[1])}, {.device = "cpu"});
  Json results;
  for (const ProbeWay& way : probe_ways()) {
    results[way.name] = train_one_way(way);
  }
  if (is_first_process()) {
    std::puts(json_text(results).c_str());
  }
  leave_processes();
}
