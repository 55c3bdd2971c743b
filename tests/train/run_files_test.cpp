#include <gtest/gtest.h>

#include <csignal>
#include <map>

#include "fovea/base/error.h"
#include "fovea/train/run/checkpoint.h"
#include "fovea/train/trainer.h"
#include "support/helpers.h"
#include "support/toy_task.h"

namespace fovea {
namespace {

std::map<std::string, std::string> contents_of_run(const Path& run) {
  std::map<std::string, std::string> contents;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(run)) {
    if (entry.is_regular_file()) {
      contents[entry.path().lexically_relative(run).string()] = read_file(entry.path());
    }
  }
  return contents;
}

void fit_toy_run(const RunFolder& folder, const TrainSettings& settings) {
  ToyTask task;
  Trainer(task, settings, {}, &folder).fit();
}

void spoil_first_steps(Trainer& trainer, std::int64_t steps) {
  trainer.hooks().change_batch = [steps](Batch& batch, Position position) {
    if (position.step < steps) {
      batch.fields.set("y", batch["y"] * kUndefined);
    }
  };
}

}  // namespace

TEST(RunFiles, EveryModelFileHasTheProvenance) {
  const Provenance provenance{.trained_on = {3, 5}, .notes = {{"depth", 8}}};
  ToyTask task;
  const ScratchFolder scratch;
  const RunFolder folder(scratch.path());
  Trainer trainer(task, {.epochs = 2, .ema = 0.9, .average_best = 2, .keep_every = 2}, {}, &folder);
  trainer.set_provenance(provenance);
  trainer.fit();
  for (const std::string name : {"best", "last", "ema", "average", "epochs/epoch-2"}) {
    EXPECT_EQ(read_model_info(scratch / (name + ".safetensors")).provenance, provenance) << name;
  }
}

TEST(RunFiles, AFinishedRunKeepsOneCheckpointAndOneCopyOfAModel) {
  const ScratchFolder scratch;
  const RunFolder folder(scratch.path());
  fit_toy_run(folder, {.epochs = 3, .ema = 0.9, .keep_every = 1});
  EXPECT_EQ(contents_of_run(scratch / "checkpoints").size(), 1U);
  const Path best = scratch / "best.safetensors";
  const Path third = scratch / "epochs/epoch-3.safetensors";
  EXPECT_TRUE(std::filesystem::equivalent(best, scratch / "ema.safetensors"));
  EXPECT_TRUE(std::filesystem::equivalent(best, third));
  EXPECT_EQ(std::filesystem::hard_link_count(best), 3U);

  const std::string before = read_file(third);
  fit_toy_run(folder, {.epochs = 4, .ema = 0.9});
  EXPECT_TRUE(read_file(third) == before);
  EXPECT_FALSE(read_file(best) == before);
  EXPECT_EQ(contents_of_run(scratch / "checkpoints").size(), 1U);
}

TEST(RunFiles, AFinishedRunWhoseCheckpointIsDamagedIsLeftAlone) {
  const ScratchFolder scratch;
  const RunFolder folder(scratch.path());
  fit_toy_run(folder, {.epochs = 2});
  write_file(scratch / "checkpoints/step-0000000002.ckpt", "torn");
  const auto before = contents_of_run(scratch.path());
  EXPECT_TRUE(refuses([&] { fit_toy_run(folder, {.epochs = 3}); }, "every checkpoint is damaged"));
  EXPECT_TRUE(contents_of_run(scratch.path()) == before);
}

TEST(RunFiles, AHeldRunThatEndsBeforeItsFirstStepChangesNothing) {
  const ScratchFolder scratch;
  const RunFolder folder(scratch.path());
  fit_toy_run(folder, {.epochs = 2});
  const auto before = contents_of_run(scratch.path());
  // It is stopped, gives up, or reaches its end. Its other data and seed must go unnoticed.
  for (const auto& [signals, epochs] : {std::pair(true, 50), {false, 50}, {false, 3}}) {
    ToyTask task(9);
    Trainer trainer(task, {.epochs = epochs, .seed = 1, .keep_every = 1}, {}, &folder);
    trainer.hold_writing([] { ADD_FAILURE() << "the folder was to be cleared"; });
    spoil_first_steps(trainer, 50);
    if (signals) {
      trainer.hooks().on_step = [](const StepEvent&) { std::raise(SIGUSR1); };
      EXPECT_THROW(trainer.fit(), Stopped);
    } else {
      EXPECT_THROW(trainer.fit(), Error);
    }
    EXPECT_TRUE(contents_of_run(scratch.path()) == before) << signals << epochs;
  }
}

TEST(RunFiles, AHeldRunEndsAsOneInAnEmptyFolder) {
  const ScratchFolder scratch;
  const RunFolder fresh(scratch / "fresh");
  const RunFolder used(scratch / "used");
  fit_toy_run(used, {.epochs = 9});
  std::vector<std::int64_t> steps_before_clearing;
  for (const RunFolder* folder : {&fresh, &used}) {
    ToyTask task(9);
    Trainer trainer(task, {.epochs = 3, .batch_size = 5, .keep_every = 1}, {}, folder);
    spoil_first_steps(trainer, 3);
    std::int64_t steps = 0;
    trainer.hooks().on_step = [&](const StepEvent&) { ++steps; };
    if (folder == &used) {
      trainer.hold_writing([&] {
        steps_before_clearing.push_back(steps);
        used.clear();
      });
    }
    trainer.fit();
  }
  EXPECT_EQ(steps_before_clearing, std::vector<std::int64_t>{3});
  EXPECT_TRUE(contents_of_run(used.path()) == contents_of_run(fresh.path()));
}

}  // namespace fovea
