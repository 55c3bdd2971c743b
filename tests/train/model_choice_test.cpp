#include <gtest/gtest.h>
#include <torch/nn/modules/batchnorm.h>

#include "fovea/base/error.h"
#include "fovea/data/batch/loader.h"
#include "fovea/train/run/checkpoint.h"
#include "fovea/train/run/weights.h"
#include "fovea/train/trainer.h"
#include "support/helpers.h"
#include "support/toy_task.h"

namespace fovea {
namespace {

// Every validation scores worse than the one before it, so the first epoch is the best.
class DecliningToyTask : public ToyTask {
 public:
  Metrics score(const Fields& /*rows*/) const override { return {{"score", -++validations}}; }
  Goal goal() const override { return {.metric = "score", .higher_is_better = true}; }

  mutable double validations = 0;
};

template <typename Norm>
class TorchNormToyTask : public ToyTask {
 public:
  explicit TorchNormToyTask(std::vector<std::int64_t> shape)
      : ToyTask(22, false), norm(net->register_module("own", Norm(2))), shape_(std::move(shape)) {}
  Fields forward(const Batch& batch) override {
    const at::Tensor hidden = norm->forward(net->body->forward(batch["x"]).view(shape_));
    return {{"y", net->head->forward(hidden.flatten(1)).squeeze(1)}};
  }

  Norm norm;

 private:
  std::vector<std::int64_t> shape_;
};

template <typename Norm>
void expect_reestimated_statistics(std::vector<std::int64_t> shape) {
  TorchNormToyTask<Norm> task(std::move(shape));
  const ScratchFolder scratch;
  const RunFolder folder(scratch.path());
  Trainer trainer(task,
                  {.epochs = 3, .batch_size = 11, .optimizer = {.lr = 0.1}, .average_best = 2}, {},
                  &folder);
  trainer.hooks().choose_indices = [](std::int64_t, Key) { return Random(Key(3)).permutation(22); };
  trainer.fit();

  const StateDict average = read_model(scratch / "average.safetensors").weights;
  const at::Tensor x =
      Loader(*task.train, evaluation_plan(22, 22, 0), 0).next().value_or(Batch())["x"];
  // By batch, sample, channel and place.
  const at::Tensor hidden = at::linear(x, average.at("body.weight"), average.at("body.bias"))
                                .index_select(0, at::tensor(Random(Key(3)).permutation(22)))
                                .view({2, 11, 2, 4});
  EXPECT_TRUE(average.at("own.running_mean").allclose(hidden.mean({0, 1, 3}), 1e-4, 1e-5));
  EXPECT_TRUE(average.at("own.running_var").allclose(hidden.var({1, 3}).mean(0), 1e-4, 1e-5));
  EXPECT_EQ(task.norm->options.momentum(), 0.1);
}

Checkpoint newest_checkpoint_of(const Path& run) {
  return read_checkpoint(search_checkpoints(checkpoint_folder(run))).value_or(Checkpoint());
}

FitResult fit_declining_task(const Path& run, const TrainSettings& settings) {
  DecliningToyTask task;
  // A resumed run declines further.
  task.validations = std::ssize(newest_checkpoint_of(run).tensors) > 0 ? 100 : 0;
  const RunFolder folder(run);
  return Trainer(task, settings, {}, &folder).fit();
}

}  // namespace

TEST(ModelChoice, AutoTakesTheLastEpochOnlyWhereTheRateAnnealsToZero) {
  EXPECT_FALSE(chooses_on_validation({}));
  EXPECT_FALSE(chooses_on_validation({.schedule = {.restarts = 2}, .ema = 0.9}));
  EXPECT_FALSE(chooses_on_validation({.schedule = {.name = "constant"}, .choose = "last"}));
  EXPECT_TRUE(chooses_on_validation({.schedule = {.name = "constant"}}));
  EXPECT_TRUE(chooses_on_validation({.schedule = {.final_share = 0.1}}));
  EXPECT_TRUE(chooses_on_validation({.patience = 3}));
  EXPECT_TRUE(chooses_on_validation({.average_best = 2}));
  EXPECT_TRUE(chooses_on_validation({.choose = "best"}));
  EXPECT_TRUE(chooses_on_validation({.patience = 3, .choose = "last"}));
  EXPECT_TRUE(refuses([] { chooses_on_validation({.average_best = 2, .choose = "last"}); },
                      "excludes --choose last"));
  EXPECT_TRUE(refuses([] { chooses_on_validation({.choose = "first"}); }, "'first' is not one of"));
}

TEST(ModelChoice, TheLastEpochIsTheModelThoughAnEarlierOneScoredBetter) {
  for (const auto& [ema, choose_with, chosen, twin] :
       {std::tuple(0.0, "ema", "the last epoch", "last.safetensors"),
        {0.9, "ema", "the EMA at the last epoch", "ema.safetensors"},
        {0.9, "live", "the last epoch", "last.safetensors"}}) {
    DecliningToyTask task;
    const ScratchFolder scratch;
    const RunFolder folder(scratch.path());
    Trainer trainer(task, {.epochs = 3, .ema = ema, .choose_with = choose_with}, {}, &folder);
    const FitResult result = trainer.fit();
    EXPECT_EQ(result.chosen, chosen);
    EXPECT_EQ(result.chosen_epoch, 3);
    EXPECT_FALSE(result.optimistic);
    EXPECT_EQ(task.validations, ema > 0 ? 6 : 3);

    EXPECT_TRUE(read_file(scratch / "best.safetensors") == read_file(scratch / twin));
    EXPECT_TRUE(read_model(scratch / twin).weights.at("head.weight").equal(task.net->head->weight));
    EXPECT_FALSE(task.net->is_training());
    EXPECT_NEAR(result.validation.metrics["loss"], evaluate(task, *task.val, {}, 7).metrics["loss"],
                1e-6);
    for (const auto& [name, tensor] : newest_checkpoint_of(scratch.path()).tensors) {
      EXPECT_FALSE(name.starts_with("best")) << name;
    }
  }
}

TEST(ModelChoice, TheBestEpochIsNamedAndCalledOptimistic) {
  DecliningToyTask task;
  const FitResult result = Trainer(task, {.epochs = 3, .ema = 0.9, .choose = "best"}, {}).fit();
  EXPECT_EQ(result.chosen, "the EMA at epoch 1");
  EXPECT_TRUE(result.optimistic);
  EXPECT_EQ(result.validation.metrics["loss"], result.history[0].ema_validation["loss"]);
}

TEST(ModelChoice, PatienceStopsARunThatTakesItsLastEpoch) {
  DecliningToyTask task;
  const FitResult result = Trainer(task, {.epochs = 9, .patience = 2, .choose = "last"}, {}).fit();
  EXPECT_TRUE(result.stopped_early && result.optimistic);
  EXPECT_EQ(result.chosen_epoch, 3);
}

TEST(ModelChoice, LastWeightsThatAreNotFiniteAreAnErrorAndReplaceNoModel) {
  for (const bool validates : {true, false}) {
    ToyTask task;
    task.val = validates ? task.val : nullptr;
    const ScratchFolder scratch;
    const RunFolder folder(scratch.path());
    Trainer trainer(task, {.epochs = 2, .keep_every = 1}, {}, &folder);
    trainer.hooks().on_step = [&](const StepEvent& event) {
      if (event.step == 2) {
        task.net->head->bias.detach().fill_(kUndefined);
      }
    };
    EXPECT_THROW(trainer.fit(), Error);
    EXPECT_TRUE(read_file(scratch / "best.safetensors") ==
                read_file(scratch / "epochs/epoch-1.safetensors"));
    EXPECT_FALSE(std::filesystem::exists(scratch / "last.safetensors"));
  }
}

TEST(ModelChoice, AResumedRunKeepsItsChoice) {
  const ScratchFolder scratch;
  fit_declining_task(scratch.path(), {.epochs = 2});
  EXPECT_EQ(
      fit_declining_task(scratch.path(), {.epochs = 3, .schedule = {.name = "constant"}}).chosen,
      "the last epoch");
  for (const TrainSettings& other : {TrainSettings{.choose = "best"}, {.average_best = 2}}) {
    EXPECT_TRUE(refuses([&] { fit_declining_task(scratch.path(), other); },
                        R"(choose = "last", which cannot change to "best")"));
  }
}

TEST(ModelChoice, AStateOfFormat1KeepsTheBestEpochAndAnEmaWithoutWarmUp) {
  const ScratchFolder scratch;
  const TrainSettings released{.epochs = 2, .ema = 0.9, .ema_warmup = false, .choose = "best"};
  for (const char* name : {"stated", "old"}) {
    fit_declining_task(scratch / name, released);
  }
  Checkpoint old = newest_checkpoint_of(scratch / "old");
  ASSERT_EQ(old.state["settings"].erase("choose") + old.state.erase("ema_warmup"), 2U);
  write_checkpoint(checkpoint_folder(scratch / "old"), 2, old);

  // Twice, as the first time writes a new checkpoint.
  for (const std::int64_t epochs : {3, 4}) {
    TrainSettings stated = released;
    stated.epochs = epochs;
    fit_declining_task(scratch / "stated", stated);
    const FitResult result = fit_declining_task(scratch / "old", {.epochs = epochs, .ema = 0.9});
    EXPECT_EQ(result.chosen, "the EMA at epoch 1");
    EXPECT_TRUE(result.optimistic);
    EXPECT_EQ(read_file(scratch / "old/history.csv"), read_file(scratch / "stated/history.csv"));
  }
}

TEST(ModelChoice, TheAverageReestimatesTheStatisticsOfTorchLayers) {
  expect_reestimated_statistics<torch::nn::BatchNorm1d>({-1, 2, 4});
  expect_reestimated_statistics<torch::nn::BatchNorm2d>({-1, 2, 2, 2});
  expect_reestimated_statistics<torch::nn::BatchNorm3d>({-1, 2, 1, 2, 2});
}

}  // namespace fovea
