#include "fovea/train/trainer.h"

#include <gtest/gtest.h>

#include <csignal>

#include "fovea/base/error.h"
#include "fovea/train/run/weights.h"
#include "fovea/train/step/stepper.h"
#include "support/helpers.h"
#include "support/toy_task.h"

namespace fovea {
namespace {

double largest_weight_difference(const StateDict& first, const StateDict& second) {
  EXPECT_EQ(first.size(), second.size());
  double largest = 0;
  for (const auto& [name, tensor] : first) {
    largest =
        std::max(largest, (tensor - second.at(name)).abs().nan_to_num(1e9).max().item<double>());
  }
  return largest;
}

StateDict weights_after_training(Task& task, const TrainSettings& settings,
                                 const Machine& machine = {}) {
  Trainer(task, settings, machine).fit();
  return copy_to_cpu(state_of(task.network()));
}

// A second term that only some samples have, divided by their count, as a detector's is.
class CountedToyTask : public ToyTask {
 public:
  CountedToyTask() : ToyTask(23, false) {}
  std::vector<LossTerm> loss(const Fields& outputs, const Batch& batch) override {
    return {ToyTask::loss(outputs, batch).front(),
            {"rare", (outputs["y"].abs() * (batch["y"] > 1)).sum(), 0.5}};
  }
  double denominator(const std::string& term, const Batch& batch) const override {
    return term == "rare" ? (batch["y"] > 1).sum().item<double>()
                          : ToyTask::denominator(term, batch);
  }
};

// Validation scores are `script`, one per call.
class ScriptedToyTask : public ToyTask {
 public:
  explicit ScriptedToyTask(std::vector<double> script) : script_(std::move(script)) {}
  Metrics score(const Fields& /*rows*/) const override {
    return {{"score", script_.at(std::min(calls_++, script_.size() - 1))}};
  }
  Goal goal() const override { return {.metric = "score", .higher_is_better = true}; }

 private:
  std::vector<double> script_;
  mutable std::size_t calls_ = 0;
};

Batch toy_batch(const Fields& fields) {
  return {.fields = fields, .draws = std::vector<Draw>(fields["x"].size(0))};
}

}  // namespace

TEST(Trainer, UnevenMicroBatchesGiveTheGradientOfTheWholeBatch) {
  TrainSettings settings{.epochs = 3, .batch_size = 10, .optimizer = {.name = "sgd", .lr = 0.1}};
  CountedToyTask whole;
  const StateDict expected = weights_after_training(whole, settings);
  for (const int micro_batches : {3, 4, 50}) {
    settings.accumulate = micro_batches;
    CountedToyTask cut;
    EXPECT_LT(largest_weight_difference(expected, weights_after_training(cut, settings)), 1e-5)
        << micro_batches;
  }
}

TEST(Trainer, EpochFiguresAreMeansOverSamples) {
  CountedToyTask task;
  const FitResult result =
      Trainer(task, {.epochs = 1, .batch_size = 5, .optimizer = {.lr = 0}}, {}).fit();
  EXPECT_NEAR(result.history[0].train["loss"], evaluate(task, *task.train, {}, 100).metrics["loss"],
              1e-5);
  EXPECT_NEAR(result.validation.metrics["loss"], evaluate(task, *task.val, {}, 100).metrics["loss"],
              1e-5);
  EXPECT_EQ(result.validation.samples, 7);
}

TEST(Trainer, ShortBatchesTrain) {
  for (const auto& [samples, drop_last, steps] :
       {std::tuple(9, false, 3), {9, true, 2}, {3, true, 1}, {1, false, 1}}) {
    ToyTask task(samples);
    const FitResult result =
        Trainer(task, {.epochs = 1, .batch_size = 4, .drop_last = drop_last}, {}).fit();
    EXPECT_EQ(result.history.back().step, steps);
    EXPECT_EQ(result.skipped_steps, 0);
  }
}

TEST(Trainer, ValidationChangesNoState) {
  const TrainSettings settings{.epochs = 3, .batch_size = 4, .ema = 0.5};
  std::vector<std::string> steps;
  for (const bool validates : {true, false}) {
    ToyTask task;
    task.val = validates ? task.val : nullptr;
    const ScratchFolder scratch;
    const RunFolder folder(scratch.path());
    Trainer(task, settings, {}, &folder).fit();
    steps.push_back(read_file(scratch / "last.safetensors"));
  }
  EXPECT_TRUE(steps[0] == steps[1]);
}

TEST(Trainer, ValidatesEveryNthEpochAndAtTheLastStep) {
  ToyTask task(8);
  const FitResult result =
      Trainer(task, {.steps = 7, .batch_size = 4, .validate_every = 2}, {}).fit();
  std::vector<std::pair<std::int64_t, bool>> rows;
  rows.reserve(result.history.size());
  for (const EpochRecord& record : result.history) {
    rows.emplace_back(record.step, !record.validation.empty());
  }
  EXPECT_EQ(rows, (decltype(rows){{2, false}, {4, true}, {6, false}, {7, true}}));
}

TEST(Trainer, AStepThatIsNotFiniteTouchesNothing) {
  ToyTask task;
  const TrainSettings settings{.ema = 0.9};
  Stepper stepper(task, settings, {});
  stepper.step(toy_batch(ToyTask::rows(6)), 1);
  const auto everything = [&] {
    StateDict all = state_of(task.network());
    put_prefix(all, "optimizer/", stepper.optimizer.state());
    put_prefix(all, "ema/", stepper.ema ? stepper.ema->weights() : StateDict());
    return copy_to_cpu(all);
  };
  const StateDict before = everything();

  const Fields poisoned = ToyTask::rows(6);
  poisoned["x"][2][1] = kUndefined;
  EXPECT_EQ(stepper.step(toy_batch(poisoned), 1).skipped, SkipCause::loss_not_finite);
  EXPECT_EQ(stepper.step(toy_batch(ToyTask::rows(6)), 1, 1e-9).skipped, SkipCause::loss_too_large);
  task.net->head->weight.register_hook([](const at::Tensor& gradient) { return gradient / 0; });
  EXPECT_EQ(stepper.step(toy_batch(ToyTask::rows(6)), 1).skipped, SkipCause::gradient_not_finite);
  EXPECT_EQ(largest_weight_difference(before, everything()), 0);
}

TEST(Trainer, SkippedStepsAreCountedAndKeptOutOfTheMean) {
  ToyTask task;
  Trainer trainer(task, {.epochs = 2, .batch_size = 4, .skip_above = 100}, {});
  trainer.hooks().change_batch = [](Batch& batch, Position position) {
    if (position.step == 1 || position.step == 8) {
      batch.fields.set("y", batch["y"] * (position.step == 1 ? kUndefined : 1e4));
    }
  };
  const FitResult result = trainer.fit();
  EXPECT_EQ(result.skipped_steps, 2);
  EXPECT_LT(result.history[0].train["loss"] + result.history[1].train["loss"], 100);
}

TEST(Trainer, HalfPrecisionsFollowFloat32) {
  const TrainSettings settings{
      .epochs = 20, .batch_size = 8, .optimizer = {.name = "sgd", .lr = 0.02}};
  ToyTask exact(22, false);
  const StateDict expected = weights_after_training(exact, settings);
  for (const at::ScalarType precision : {at::kBFloat16, at::kHalf}) {
    ToyTask task(22, false);
    const StateDict weights = weights_after_training(task, settings, {.precision = precision});
    EXPECT_EQ(weights.at("head.weight").scalar_type(), at::kFloat);
    EXPECT_GT(largest_weight_difference(expected, weights), 0);
    EXPECT_LT(largest_weight_difference(expected, weights), 0.1);
  }
}

TEST(Trainer, TheLossScaleHalvesOnOverflowAndDoublesWhenCalm) {
  LossScale scale;
  scale.update(true);
  for (int step = 0; step < 1999; ++step) {
    scale.update(false);
  }
  EXPECT_EQ(scale.scale, 32768);
  scale.update(false);
  EXPECT_EQ(scale.scale, 65536);
}

TEST(Trainer, AStopAtEveryStepChangesNoBit) {
  TrainSettings settings{.steps = 15, .batch_size = 4, .accumulate = 2, .ema = 0.7};
  for (const auto& [precision, choose_with, average_best] :
       {std::tuple(at::kFloat, "ema", 0), {at::kFloat, "live", 2}, {at::kHalf, "live", 2}}) {
    settings.choose_with = choose_with;
    settings.average_best = average_best;
    const ScratchFolder scratch;
    int stops = 0;
    for (const std::string name : {"unbroken", "stopped"}) {
      for (bool is_done = false; !is_done;) {
        ToyTask task;
        const RunFolder folder(scratch / name);
        Trainer trainer(task, settings, {.precision = precision, .workers = stops % 3}, &folder);
        if (name == "stopped") {
          trainer.hooks().on_step = [](const StepEvent&) { std::raise(SIGUSR1); };
        }
        try {
          EXPECT_EQ(trainer.fit().resumed_from, stops);
          is_done = true;
        } catch (const Stopped& stop) {
          ASSERT_EQ(stop.signal(), SIGUSR1);
          ASSERT_LE(++stops, 15);
        }
      }
    }
    EXPECT_EQ(stops, 15);
    for (const char* file : {"best.safetensors", "last.safetensors", "ema.safetensors",
                             "average.safetensors", "history.csv", "steps.csv"}) {
      if (average_best == 0 && std::string_view(file).starts_with("average")) {
        continue;
      }
      EXPECT_TRUE(read_file(scratch / "unbroken" / file) == read_file(scratch / "stopped" / file))
          << file;
    }
  }
}

TEST(Trainer, ASecondFitTrainsOnFromTheLiveWeights) {
  TrainSettings settings{
      .epochs = 4, .batch_size = 4, .schedule = {.name = "constant", .warmup = 0}, .ema = 0.9};
  ToyTask once;
  const StateDict expected = weights_after_training(once, settings);
  ToyTask twice;
  settings.epochs = 2;
  Trainer trainer(twice, settings, {});
  trainer.fit();
  trainer.set_epochs(4);
  EXPECT_EQ(trainer.fit().resumed_from, 12);
  EXPECT_EQ(largest_weight_difference(expected, state_of(twice.network())), 0);
}

TEST(Trainer, StopsEarlyAndKeepsTheBestEpoch) {
  ScriptedToyTask task({kUndefined, 0.5, 0.9, 0.7, 0.8, 1});
  const ScratchFolder scratch;
  const RunFolder folder(scratch.path());
  const FitResult result =
      Trainer(task, {.epochs = 50, .patience = 2, .keep_every = 1}, {}, &folder).fit();
  EXPECT_TRUE(result.stopped_early);
  EXPECT_EQ(result.history.size(), 5U);
  EXPECT_EQ(result.chosen_epoch, 3);
  const StateDict third = read_model(scratch / "epochs/epoch-3.safetensors").weights;
  EXPECT_EQ(largest_weight_difference(third, read_model(scratch.path()).weights), 0);
  EXPECT_EQ(largest_weight_difference(third, state_of(task.network())), 0);
}

TEST(Trainer, TheAverageWinsUnlessItIsStrictlyWorse) {
  for (const auto& [average_score, chosen] : {std::pair(0.9, 0), {0.89, 2}}) {
    ScriptedToyTask task({0.1, 0.9, 0.2, 0.8, average_score});
    const ScratchFolder scratch;
    const RunFolder folder(scratch.path());
    const TrainSettings settings{.epochs = 4,
                                 .batch_size = 11,
                                 .optimizer = {.lr = 0.1},
                                 .average_best = 2,
                                 .keep_every = 2};
    const FitResult result = Trainer(task, settings, {}, &folder).fit();
    EXPECT_EQ(result.chosen_epoch, chosen);
    EXPECT_EQ(result.chosen, chosen == 0 ? "the average of epochs 2, 4" : "epoch 2");

    const StateDict average = read_model(scratch / "average.safetensors").weights;
    const auto weight_at = [&](const char* name) {
      return read_model(scratch / name).weights.at("body.weight");
    };
    EXPECT_TRUE(average.at("body.weight")
                    .allclose((weight_at("epochs/epoch-2.safetensors") +
                               weight_at("epochs/epoch-4.safetensors")) /
                              2));
    const at::Tensor x =
        Loader(*task.train, evaluation_plan(22, 22, 0), 0).next().value_or(Batch())["x"];
    const at::Tensor true_mean =
        at::linear(x, average.at("body.weight"), average.at("body.bias")).mean(0);
    EXPECT_TRUE(average.at("norm.running_mean").allclose(true_mean, 1e-4, 1e-5));
  }
}

TEST(Trainer, EmaAveragesFloatBuffersAndCopiesCounters) {
  ToyTask task;
  Ema ema(task.network(), 0.75, false);
  Ema warming(task.network(), 0.75, true);
  task.net->norm->running_mean.fill_(8);
  task.net->norm->num_batches_tracked.fill_(7);
  ema.update();
  warming.update();
  EXPECT_FLOAT_EQ(ema.weights().at("norm.running_mean")[0].item<float>(), 2);
  EXPECT_FLOAT_EQ(warming.weights().at("norm.running_mean")[0].item<float>(), 7.2F);
  EXPECT_EQ(ema.weights().at("norm.num_batches_tracked").item<int>(), 7);
}

TEST(Trainer, FrozenPartsKeepWeightsAndStatistics) {
  ToyTask task;
  const StateDict before = copy_to_cpu(state_of(task.network()));
  for (const auto& [name, tensor] :
       weights_after_training(task, {.epochs = 2, .train_only = {"head"}})) {
    EXPECT_EQ(tensor.equal(before.at(name)), !name.starts_with("head.")) << name;
  }
  EXPECT_TRUE(refuses([&] { Trainer(task, {.freeze = {"haed.*"}}, {}).fit(); },
                      "'haed.*' matches no parameter"));
  EXPECT_TRUE(refuses([&] { Trainer(task, {.freeze = {"*"}}, {}).fit(); }, "nothing to train"));
}

TEST(Trainer, HooksSteerTheLoop) {
  ToyTask task(22, false);
  const StateDict before = copy_to_cpu(state_of(task.network()));
  Trainer trainer(task, {.epochs = 2, .batch_size = 2, .optimizer = {.weight_decay = 0}}, {});
  std::vector<std::int64_t> seen;
  std::vector<double> losses;
  std::vector<double> added;
  Hooks& hooks = trainer.hooks();
  hooks.choose_indices = [](std::int64_t epoch, Key) {
    return std::vector<std::int64_t>(2 + (2 * epoch), 5 + epoch);
  };
  hooks.set_up_epoch = [](std::int64_t) {
    return EpochSetup{.rate_factors = {{"head.bias", 0}}, .frozen = {"body"}};
  };
  hooks.change_batch = [&](Batch& batch, Position) { seen.push_back(batch.draws[0].index); };
  hooks.change_sample_weights = [](const at::Tensor& weights, Position position) {
    return weights * (position.step % 2);
  };
  hooks.change_parameters = [&](torch::nn::Module&, Position) { task.net->body->bias.fill_(3); };
  hooks.add_metrics = [](const Fields&, Metrics& metrics) { metrics.set("mine", 42); };
  hooks.on_step = [&](const StepEvent& event) { losses.push_back(event.loss["loss"]); };
  hooks.on_epoch = [&](const EpochRecord& record) {
    added.push_back(record.validation["mine"]);
    EXPECT_EQ(task.net->head->weight.equal(before.at("head.weight")), record.epoch == 1);
    EXPECT_TRUE(task.net->head->bias.equal(before.at("head.bias")));
    EXPECT_TRUE(task.net->body->weight.equal(before.at("body.weight")));
  };
  trainer.fit();
  EXPECT_EQ(seen, (std::vector<std::int64_t>{5, 6, 6}));
  EXPECT_TRUE(losses[0] == 0 && losses[1] > 0 && losses[2] == 0);
  EXPECT_EQ(added, (std::vector<double>{42, 42}));
  EXPECT_EQ(task.net->body->bias[0].item<float>(), 3);
}

TEST(Trainer, TakesReadyMadeBatchesAndTransforms) {
  ToyTask task;
  task.train = batch_dataset({ToyTask::rows(5), ToyTask::rows(3)});
  task.val = transformed_dataset(task.val, [](Fields sample, const Draw&) {
    sample.set(kWeightField, at::zeros({}));
    return sample;
  });
  Trainer trainer(task, {.epochs = 1, .batch_size = 1, .accumulate = 2}, {});
  std::int64_t samples = 0;
  trainer.hooks().on_step = [&](const StepEvent& event) { samples += event.samples; };
  EXPECT_EQ(trainer.fit().validation.metrics["loss"], 0);
  EXPECT_EQ(samples, 8);
}

TEST(Prediction, SeveralModelsShareEachBatch) {
  int reads = 0;
  const auto data =
      transformed_dataset(table_dataset({{"x", at::arange(5.0)}}), [&](Fields sample, const Draw&) {
        ++reads;
        return sample;
      });
  const auto times = [](int factor) {
    return [=](const Batch& batch) { return Fields{{"y", batch["x"] * factor}}; };
  };
  std::vector<Fields> means;
  predict_batches({times(1), times(3)}, *data, {}, 2,
                  [&](const Batch&, const std::vector<Fields>& outputs) {
                    means.push_back(mean_fields(outputs));
                  });
  EXPECT_TRUE(concatenate_fields(means)["y"].equal(at::arange(5.0) * 2));
  EXPECT_EQ(reads, 5 + 1);  // One more tells whether a batch fits in memory.
}

}  // namespace fovea
