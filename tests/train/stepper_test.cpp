#include "fovea/train/step/stepper.h"

#include <gtest/gtest.h>

#include "fovea/nn/ops/kernel_choice.h"
#include "fovea/train/run/weights.h"
#include "fovea/train/trainer.h"
#include "support/gpu.h"
#include "support/toy_task.h"

namespace fovea {
namespace {

std::vector<OptimizerSettings> every_update_rule() {
  return {{.name = "adamw", .lr = 0.01, .weight_decay = 0.1},
          {.name = "adam", .lr = 0.01, .weight_decay = 0.1, .bias_correction = false},
          {.name = "sgd", .lr = 0.05, .weight_decay = 0.01, .nesterov = true},
          {.name = "sgd", .lr = 0.05, .momentum = 0, .groups = {"head.*:lr=0.01"}},
          {.name = "rmsprop", .lr = 0.003},
          {.name = "rmsprop", .lr = 0.003, .weight_decay = 0.1, .momentum = 0.5}};
}

/// With BatchNorm but without dropout, whose draws differ between devices.
class SteadyToyTask : public ToyTask {
 public:
  // Before BatchNorm a bias has a gradient of pure rounding, which Adam would blow up.
  SteadyToyTask() { net->body->bias.requires_grad_(false); }
  Fields forward(const Batch& batch) override {
    const at::Tensor hidden = net->norm->forward(net->body->forward(batch["x"]));
    return {{"y", net->head->forward(hidden.tanh()).squeeze(1)}};
  }
  Fields running_totals(const Fields& outputs, const Batch& /*batch*/) override {
    return {{"size", outputs["y"].abs().sum()}};
  }
  bool repeats_its_operations() const override { return true; }
};

struct SteppedState {
  StateDict tensors;
  std::vector<SkipCause> causes;
  std::vector<double> figures;
  std::int64_t ema_updates = 0;
};

/// Ten steps, of which the fifth has a NaN and the seventh is past its limit.
SteppedState state_after_steps(const OptimizerSettings& optimizer, const Machine& machine) {
  SteadyToyTask task;
  task.net->to(machine.device);
  const TrainSettings settings{
      .accumulate = 2, .optimizer = optimizer, .clip_norm = 0.7, .ema = 0.8};
  std::vector<Fields> batches(10);
  std::ranges::generate(batches, [] { return ToyTask::rows(9); });
  batches[4]["x"][2][1] = kUndefined;

  Stepper stepper(task, settings, machine);
  SteppedState state;
  for (std::size_t step = 0; step < batches.size(); ++step) {
    const Batch batch{.fields = batches[step], .draws = std::vector<Draw>(9)};
    const StepResult result =
        stepper.step(batch.to(machine.device), 1, step == 6 ? 1e-9 : Stepper::kNoLimit);
    state.causes.push_back(result.skipped);
    if (step != 4) {
      state.figures.insert(state.figures.end(), {result.loss.loss(), result.running_sums["size"]});
    }
  }
  state.tensors = state_of(task.network());
  put_prefix(state.tensors, "optimizer/", stepper.optimizer.state());
  if (stepper.ema) {
    put_prefix(state.tensors, "ema/", stepper.ema->weights());
    state.ema_updates = stepper.ema->updates();
  }
  state.tensors = copy_to_cpu(state.tensors);
  return state;
}

void expect_steps_of_the_reference(const Machine& machine) {
  for (const OptimizerSettings& optimizer : every_update_rule()) {
    nn::set_fast_kernels(false);
    const SteppedState expected = state_after_steps(optimizer, {});
    nn::set_fast_kernels(true);
    const SteppedState found = state_after_steps(optimizer, machine);

    EXPECT_EQ(found.causes[4], SkipCause::loss_not_finite);
    EXPECT_EQ(found.causes[6], SkipCause::loss_too_large);
    EXPECT_EQ(found.causes, expected.causes);
    EXPECT_EQ(found.ema_updates, 8);
    EXPECT_TRUE(at::allclose(at::tensor(found.figures), at::tensor(expected.figures), 1e-4));
    ASSERT_EQ(found.tensors.size(), expected.tensors.size());
    for (const auto& [name, tensor] : expected.tensors) {
      EXPECT_TRUE(at::allclose(found.tensors.at(name), tensor, 1e-4, 2e-5))
          << optimizer.name << " " << name;
    }
  }
}

void expect_running_ahead_changes_no_figure(const Machine& machine) {
  const auto steps_on = [](const Machine& where) {
    SteadyToyTask task;
    Trainer trainer(task, {.epochs = 3, .batch_size = 4, .optimizer = {.name = "sgd", .lr = 0.05}},
                    where);
    std::vector<double> figures;
    trainer.hooks().on_step = [&](const StepEvent& event) {
      figures.insert(figures.end(),
                     {static_cast<double>(event.step), event.lr, event.loss["loss"]});
    };
    for (const EpochRecord& epoch : trainer.fit().history) {
      figures.insert(figures.end(), {epoch.train["size"], epoch.validation["loss"]});
    }
    return at::tensor(figures);
  };
  const at::Tensor expected = steps_on({});
  ASSERT_EQ(expected.size(0), 3 * 18 + 2 * 3);
  EXPECT_TRUE(at::allclose(steps_on(machine), expected, 1e-3));
}

}  // namespace

TEST(Stepper, TheOnePassUpdateEqualsATen) { expect_steps_of_the_reference({}); }

TEST(Stepper, DecidingOnTheDeviceEqualsDecidingOnTheHost) {
  expect_steps_of_the_reference({.runs_ahead = true});
}

TEST(Stepper, RunningAheadChangesNoFigure) {
  expect_running_ahead_changes_no_figure({.runs_ahead = true});
}

TEST(Stepper, AGpuTakesTheStepsOfACpu) {
  SKIP_WITHOUT_GPU();
  Machine machine = gpu_machine();
  for (const bool replays : {false, true}) {
    machine.replays_steps = replays;
    expect_steps_of_the_reference(machine);
    expect_running_ahead_changes_no_figure(machine);
  }
}

TEST(Stepper, TwoStepsBegunAtOneLossScaleHalveItOnce) {
  SteadyToyTask task;
  const TrainSettings settings;
  Stepper stepper(task, settings, {.precision = at::kHalf, .runs_ahead = true});
  stepper.loss_scale.scale = 1e30;
  const Batch batch{.fields = ToyTask::rows(5), .draws = std::vector<Draw>(5)};
  PendingStep first = stepper.begin(batch, 1);
  PendingStep second = stepper.begin(batch, 1);
  EXPECT_EQ(stepper.finish(first).skipped, SkipCause::gradient_not_finite);
  EXPECT_EQ(stepper.finish(second).skipped, SkipCause::gradient_not_finite);
  EXPECT_EQ(stepper.loss_scale.scale, 0.5e30);
}

}  // namespace fovea
