#include <gtest/gtest.h>

#include <chrono>
#include <csignal>
#include <thread>

#include "fovea/base/process.h"
#include "fovea/base/random.h"
#include "fovea/train/meters.h"
#include "fovea/train/optim/optimizer.h"
#include "fovea/train/optim/schedule.h"
#include "fovea/train/run/checkpoint.h"
#include "fovea/train/run/weights.h"
#include "fovea/train/run_folder.h"
#include "support/helpers.h"
#include "support/toy_task.h"

namespace fovea {

TEST(Meter, ReportsItsWindowAndItsTotal) {
  Meter meter(4);
  EXPECT_TRUE(std::isnan(meter.median()));
  meter.add(100, 2);
  for (const double value : {4, 1, 3, 2}) {
    meter.add(value);
  }
  EXPECT_EQ(meter.last(), 2);
  EXPECT_EQ(meter.median(), 2);
  EXPECT_EQ(meter.mean(), 2.5);
  EXPECT_EQ(meter.maximum(), 4);
  EXPECT_EQ(meter.overall_mean(), 35);

  Smoothed smoothed(0.5);
  smoothed.add(6);
  EXPECT_DOUBLE_EQ(smoothed.value(), 6);
  smoothed.add(3);
  EXPECT_DOUBLE_EQ(smoothed.value(), 4);
}

TEST(Schedule, WarmsUpThenDecays) {
  const Schedule cosine({.name = "cosine", .warmup = 0.1});
  EXPECT_DOUBLE_EQ(cosine.factor(0, 100, 0), 0.1);
  EXPECT_DOUBLE_EQ(cosine.factor(9, 100, 0), 1);
  EXPECT_NEAR(cosine.factor(55, 100, 0), 0.5, 1e-12);
  const Schedule named({.name = "step_200_400", .warmup = 0, .gamma = 0.5});
  EXPECT_EQ(named.factor(0, 1, 199), 1);
  EXPECT_EQ(named.factor(0, 1, 200), 0.5);
  EXPECT_EQ(named.factor(0, 1, 400), 0.25);
  EXPECT_TRUE(
      refuses([] { Schedule({.name = "cosin"}).factor(0, 1, 0); }, "did you mean 'cosine'"));
}

TEST(Optimizer, DoesNotDependOnAParametersLayout) {
  const at::Tensor start = at::randn({3, 4, 5});
  const at::Tensor slope = at::randn({3, 4, 5});
  for (const char* name : {"adamw", "sgd", "rmsprop"}) {
    torch::nn::Module network;
    const at::Tensor plain = network.register_parameter("plain", start.clone());
    const at::Tensor turned =
        network.register_parameter("turned", start.transpose(0, 2).contiguous().transpose(0, 2));
    Optimizer optimizer(network, {.name = name, .lr = 0.1});
    for (int step = 0; step < 3; ++step) {
      plain.mutable_grad() = slope * (step + 1);
      turned.mutable_grad() = slope * (step + 1);
      optimizer.step(1);
    }
    EXPECT_FALSE(plain.allclose(start));
    EXPECT_TRUE(turned.allclose(plain, 1e-5, 1e-6)) << name;
  }
}

TEST(Checkpoint, KeepsAnyLayoutAndOnlyTheLastTwo) {
  const ScratchFolder scratch;
  const at::Tensor permuted = at::randn({2, 3, 4, 5}).permute({2, 0, 3, 1});
  for (const int step : {9, 10, 11}) {
    write_checkpoint(scratch.path(), step,
                     {.state = {{"step", step}}, .tensors = {{"w", permuted}}});
  }
  const Checkpoint newest =
      read_checkpoint(search_checkpoints(scratch.path())).value_or(Checkpoint());
  EXPECT_EQ(newest.state.at("step"), 11);
  EXPECT_TRUE(newest.tensors.at("w").equal(permuted));
  EXPECT_TRUE(std::filesystem::exists(scratch / "step-0000000010.ckpt"));
  EXPECT_FALSE(std::filesystem::exists(scratch / "step-0000000009.ckpt"));
}

TEST(Checkpoint, AnyFlippedBitOrCutIsPassedOver) {
  const ScratchFolder scratch;
  for (const int step : {1, 2}) {
    write_checkpoint(scratch.path(), step,
                     {.state = {{"step", step}}, .tensors = {{"w", at::randn({20})}}});
  }
  const Path newest = scratch / "step-0000000002.ckpt";
  const std::string whole = read_file(newest);
  Random random(Key(1));
  for (int trial = 0; trial < 30; ++trial) {
    std::string damaged = whole;
    const std::int64_t place = random.integer(0, std::ssize(whole));
    if (trial % 3 == 0) {
      damaged.resize(place);
    } else {
      damaged[place] = static_cast<char>(damaged[place] ^ (1 << random.integer(0, 8)));
    }
    write_file(newest, damaged);
    EXPECT_EQ(
        read_checkpoint(search_checkpoints(scratch.path())).value_or(Checkpoint()).state.at("step"),
        1)
        << place;
  }
  write_file(newest, "");
  write_file(scratch / "step-0000000001.ckpt", "");
  EXPECT_TRUE(refuses([&] { read_checkpoint(search_checkpoints(scratch.path())); },
                      "every checkpoint is damaged"));
}

TEST(RunFolder, IsLockedOnlyWhileInUse) {
  const ScratchFolder scratch;
  {
    const RunFolder first(scratch.path());
    EXPECT_TRUE(refuses([&] { const RunFolder second(scratch.path()); }, "in use by process"));
  }
  EXPECT_NO_THROW(const RunFolder again(scratch.path()));
  EXPECT_TRUE(is_unused_folder(scratch.path()));
}

TEST(StopSignals, ALaterOneExitsAtOnce) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto signal_twice = [] {
    const StopSignals signals;
    std::raise(SIGINT);
    std::raise(SIGUSR1);
    std::this_thread::sleep_for(std::chrono::milliseconds(1100));
    std::raise(SIGHUP);
    std::raise(SIGTERM);
  };
  EXPECT_EXIT(signal_twice(), ::testing::ExitedWithCode(128 + SIGTERM), "");
}

TEST(Weights, LoadingIsStrictUnlessAskedOtherwise) {
  ToyTask task;
  StateDict file = copy_to_cpu(state_of(task.network()));
  file["body.weight"].fill_(2);
  file["head.weight"] = at::zeros({3, 8});
  file["extra"] = at::zeros({1});
  file.erase("head.bias");

  EXPECT_TRUE(refuses([&] { load_strict(task.network(), file, "a.pth"); },
                      "head.weight (file [3, 8], network [1, 8])"));
  EXPECT_FALSE(task.net->body->weight.equal(file["body.weight"]));
  const LoadReport report = load_partial(task.network(), file, "a.pth");
  EXPECT_TRUE(task.net->body->weight.equal(file["body.weight"]));
  EXPECT_EQ(report.mismatched.size(), 1U);
  EXPECT_EQ(report.unused, std::vector<std::string>{"extra"});
  EXPECT_EQ(report.absent, std::vector<std::string>{"head.bias"});
  EXPECT_TRUE(refuses([&] { load_partial(task.network(), {{"extra", at::zeros({1})}}, "a.pth"); },
                      "none of the weights"));
}

}  // namespace fovea
