#include <ATen/ATen.h>

#include <algorithm>
#include <set>

#include "fovea/base/error.h"
#include "fovea/tasks/classify/class_loss.h"
#include "fovea/tasks/classify/data/pool.h"
#include "fovea/tasks/classify/data/ratio_sampler.h"
#include "support/helpers.h"

namespace fovea::classify {
namespace {

/// Row r of class c holds 1000 c + r + 1 in each of three columns.
PoolSampler numbered_pool(double whole_rows, double dropout) {
  Pool pool;
  for (int row = 0; row < 300; ++row) {
    const int label = row % 3;
    const std::string value = std::to_string(1000 * label + row / 3 + 1);
    pool.rows.push_back({.detail = Record{.features = {value, value, value}}, .classes = {label}});
  }
  return {pool, 3, {{{"a"}, {"b"}, {"c"}}}, {.whole_rows = whole_rows, .dropout = dropout}};
}

at::Tensor pool_draws(const PoolSampler& pool, std::int64_t label) {
  std::vector<at::Tensor> rows(4000);
  for (std::int64_t position = 0; position < std::ssize(rows); ++position) {
    rows[position] = pool.sample(label, {.training = true, .key = Key(1).with(position)});
  }
  return at::stack(rows);
}

double share_true(const at::Tensor& flags) { return flags.to(at::kDouble).mean().item<double>(); }

TEST(ClassifyPool, DrawsWholeRowsRarelyAndOtherwiseEachColumnApart) {
  const at::Tensor rows = pool_draws(numbered_pool(PoolOptions().whole_rows, 0), 2);
  EXPECT_EQ(rows.min().item<float>(), 2001);
  EXPECT_EQ(rows.max().item<float>(), 2100);
  EXPECT_NEAR(share_true(rows.amin(1) == rows.amax(1)), 0.05, 0.012);
  EXPECT_NEAR(rows.mean().item<float>(), 2050.5, 1);
}

TEST(ClassifyPool, DropsValuesAndScalesTheRest) {
  const at::Tensor rows = pool_draws(numbered_pool(0.05, PoolOptions().dropout), 1);
  EXPECT_NEAR(share_true(rows == 0), 0.3, 0.015);
  EXPECT_NEAR(rows.max().item<float>(), 1100 / 0.7, 1e-3);
}

TEST(ClassifyPool, DependsOnTheDrawAloneAndRefusesEvaluation) {
  const PoolSampler pool = numbered_pool(0, 0);
  const at::Tensor first = pool.sample(0, {.training = true, .key = Key(1)});
  EXPECT_FALSE(first.equal(pool.sample(0, {.training = true, .key = Key(2)})));
  EXPECT_TRUE(first.equal(pool.sample(0, {.training = true, .key = Key(1)})));
  EXPECT_THROW(pool.sample(0, {.training = false}), Error);
}

TEST(ClassifyPool, EveryClassNeedsRows) {
  const ScratchFolder folder;
  write_file(folder / "pool.csv", "T3,label\n1,a\n2,b\n");
  const Pool pool = read_pool({.table = folder / "pool.csv"},
                              {.columns = {.feature_columns = {"T3"}}}, {"a", "b", "c"});
  EXPECT_TRUE(refuses([&] { require_no_errors(pool.findings); }, "no row of the class 'c'"));
}

/// Rows 0 to 99 have no label, 100 to 109 have `any`, and 108 and 109 have `rare` too.
at::Tensor ratio_targets() {
  at::Tensor targets = at::zeros({110, 2});
  targets.select(1, 1).narrow(0, 100, 10).fill_(1);
  targets.select(1, 0).narrow(0, 108, 2).fill_(1);
  return targets;
}

TEST(ClassifyRatios, GiveWholeCopiesAndARemainderWithoutRepeats) {
  const RatioSampler sampler({"none=0.29", "any=2.5", "rare=1"}, {"rare", "any"}, ratio_targets());
  const at::Tensor counts = at::tensor(sampler.order(Key(0))).bincount({}, 110);
  EXPECT_EQ(counts.narrow(0, 0, 100).sum().item<int>(), 29);
  EXPECT_EQ(counts.narrow(0, 0, 100).max().item<int>(), 1);
  EXPECT_EQ(counts.narrow(0, 100, 10).sum().item<int>(), 25 + 2);
  EXPECT_EQ(counts.narrow(0, 100, 8).min().item<int>(), 2);
  EXPECT_EQ(counts.narrow(0, 100, 8).max().item<int>(), 3);
  EXPECT_EQ(sampler.order(Key(0)), sampler.order(Key(0)));
  EXPECT_FALSE(std::ranges::is_permutation(sampler.order(Key(0)), sampler.order(Key(1))));
}

TEST(ClassifyRatios, TakeOtherRowsOnceAndCanThinToOnePerGroup) {
  EXPECT_EQ(RatioSampler({"none=0.5"}, {"rare", "any"}, ratio_targets()).order(Key(0)).size(), 60U);
  const RatioSampler thinned({}, {"a", "b"}, at::tensor({0, 0, 0, 1, 1}, at::kLong),
                             {7, 7, 7, 9, 9});
  std::set<std::int64_t> seen;
  for (int epoch = 0; epoch < 30; ++epoch) {
    const std::vector<std::int64_t> order = thinned.order(Key(epoch));
    ASSERT_EQ(order.size(), 2U);
    EXPECT_NE(order[0] < 3, order[1] < 3);
    seen.insert(order.begin(), order.end());
  }
  EXPECT_EQ(seen.size(), 5U);
}

TEST(ClassifyLoss, SampleWeightsMultiplyTheirRowsApartFromClassWeights) {
  const Fields batch = {{"target", at::tensor({1.F, 0.F, -1.F, 1.F}).reshape({2, 2})},
                        {kWeightField, at::tensor({3.F, 0.5F})}};
  const ClassLoss loss{at::tensor({1.F, 2.F}), {}};
  EXPECT_NEAR(loss.sum(at::zeros({2, 2}), batch).item<double>(),
              std::log(2) * (3 * (1 + 2) + 0.5 * 2), 1e-5);
  EXPECT_EQ(ClassLoss::count(batch), 3);
}

TEST(ClassifyLoss, MixupBlendsInputsAndLossesByOneShare) {
  constexpr std::int64_t kCount = 64;
  Batch batch{.fields = {{"image", at::eye(kCount)}, {"target", at::arange(kCount)}}};
  for (std::int64_t index = 0; index < kCount; ++index) {
    batch.draws.push_back({.training = true, .key = Key(index), .batch_key = Key(99)});
  }
  mix_up(batch, 0.4);
  EXPECT_GE(batch["share"].min().item<float>(), 0.5);
  EXPECT_NEAR(batch["share"].mean().item<float>(), 0.84, 0.06);

  // Each image is its own one-hot label, so the blended images are the soft targets.
  const at::Tensor logits = at::linspace(0, 300, kCount * kCount).sin().reshape({kCount, kCount});
  const ClassLoss loss{at::ones({kCount}), {}};
  EXPECT_NEAR(loss.sum(logits, batch.fields).item<double>(),
              -(batch["image"] * logits.log_softmax(1)).sum().item<double>(), 1e-3);
}

}  // namespace
}  // namespace fovea::classify
