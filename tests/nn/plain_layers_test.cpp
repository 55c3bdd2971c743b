#include <ATen/ATen.h>
#include <gtest/gtest.h>

#include <vector>

#include "fovea/nn/backbones/backbone.h"
#include "fovea/nn/batch_norm.h"
#include "fovea/nn/layers/container.h"
#include "fovea/nn/layers/dropout.h"
#include "fovea/nn/layers/group_norm.h"
#include "fovea/nn/linear.h"
#include "fovea/nn/ops/spatial/pooling.h"
#include "support/helpers.h"

namespace fovea::nn {
namespace {

TEST(Dropout, AMaskBelongsToItsSampleAndPlace) {
  const std::vector<Key> keys = {Key(1), Key(2), Key(3)};
  const at::Tensor ones = at::ones({3, 8, 20, 20});
  const at::Tensor whole = dropout(ones, 0.25, keys, "a");
  const at::Tensor last = ones.slice(0, 2).contiguous(at::MemoryFormat::ChannelsLast);
  EXPECT_TRUE(dropout(last, 0.25, std::span(keys).subspan(2), "a")[0].equal(whole[2]));
  EXPECT_FALSE(whole[0].equal(whole[1]));
  EXPECT_FALSE(dropout(ones, 0.25, keys, "b").equal(whole));
  EXPECT_NEAR(whole.eq(0).to(at::kFloat).mean().item<double>(), 0.25, 0.02);
  EXPECT_NEAR(whole.max().item<double>(), 1 / 0.75, 1e-6);
  EXPECT_TRUE(dropout(ones, 0.25, {}, "a").equal(ones));
}

TEST(GlobalMaxPool, CoversRunsOfChannels) {
  const at::Tensor x = at::randn({2, 12, 3, 5});
  const at::Tensor expected = at::max_pool3d(x.unsqueeze(1), {4, 3, 5}).flatten(1);
  EXPECT_TRUE(global_max_pool(x.contiguous(at::MemoryFormat::ChannelsLast), 4).equal(expected));
}

TEST(BatchNormReset, LeavesFrozenLayers) {
  Container network;
  network->add(0, Linear(2, 2));
  EXPECT_FALSE(has_batch_norm(*network));
  BatchNorm frozen = network->add(1, BatchNorm(2));
  BatchNorm live = network->add(2, Container())->add(0, BatchNorm(2));
  EXPECT_TRUE(has_batch_norm(*network));
  frozen->running_mean.fill_(3);
  live->running_mean.fill_(3);
  frozen->eval();
  reset_batch_norm(*network);
  EXPECT_EQ(frozen->running_mean.sum().item<double>(), 6);
  EXPECT_EQ(live->running_mean.sum().item<double>(), 0);
}

TEST(LayerMistakes, AreNamed) {
  EXPECT_TRUE(refuses([] { make_backbone("resnet19"); }, "did you mean 'resnet18'"));
  EXPECT_TRUE(refuses([] { GroupNorm(32, 48); }, "48 channels"));
}

}  // namespace
}  // namespace fovea::nn
