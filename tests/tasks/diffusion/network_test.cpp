#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "fovea/data/transform/transforms.h"
#include "fovea/tasks/diffusion/denoising.h"
#include "fovea/train/evaluate.h"
#include "fovea/train/run/weights.h"
#include "support/helpers.h"

namespace fovea::diffusion {
namespace {

using Shape = std::vector<std::int64_t>;

std::int64_t values_in(const StateDict& tensors) {
  std::int64_t count = 0;
  for (const auto& entry : tensors) {
    count += entry.second.numel();
  }
  return count;
}

ModelSpec tiny_spec(double dropout = 0) {
  return {.sizes = {.width = 8, .multipliers = {1}, .norm_groups = 2, .dropout = dropout},
          .schedule = {.steps = 4, .first_beta = 0.1, .last_beta = 0.4}};
}

std::shared_ptr<Dataset> tiny_noised_events(const ModelSpec& spec) {
  return noised_dataset(table_dataset({{"condition", normal_noise(Key(1), {7, 1, 4, 4})},
                                       {"target", normal_noise(Key(2), {7, 1, 4, 4})},
                                       {"label", at::arange(7) % 3}}),
                        spec);
}

TEST(UNet, TheFullNetworkHasThePublishedSizesAndStart) {
  StateDict weights = state_of(UNet(UNetSizes()));
  EXPECT_EQ(fields_to_json(sizes_of_weights(weights, "")), fields_to_json(UNetSizes()));
  EXPECT_EQ(weights.at("label_emb.weight").sizes().vec(), (Shape{3, 512}));
  EXPECT_NEAR(weights.at("label_emb.weight").std().item<double>(), 1, 0.1);
  weights.erase("label_emb.weight");
  EXPECT_EQ(values_in(weights), 109'729'921);
  EXPECT_EQ(weights.size(), 450);

  const std::vector<Shape> inputs = {{128, 128, 256, 256, 256},   {128, 128, 384, 256, 256},
                                     {128, 256, 512, 512, 384},   {256, 256, 768, 512, 512},
                                     {256, 512, 1024, 1024, 768}, {512, 512, 1024, 1024, 1024}};
  for (std::size_t level = 0; level < inputs.size(); ++level) {
    for (int block = 0; block < 5; ++block) {
      const std::string name = fmt::format("{}.{}.block.{}.conv1.weight", block < 2 ? "down" : "up",
                                           level, block < 2 ? block : block - 2);
      EXPECT_EQ(weights.at(name).size(1), inputs[level][block]) << name;
    }
  }
  const auto largest = [&](const char* name) {
    return weights.at(name).abs().max().item<double>();
  };
  EXPECT_NEAR(largest("up.2.block.2.conv1.weight"), std::sqrt(6.0 / ((384 + 256) * 9)), 1e-5);
  EXPECT_NEAR(largest("mid.attn_1.q.weight"), std::sqrt(6.0 / 1024), 1e-5);
  EXPECT_NEAR(largest("temb.dense.0.weight"), 1 / std::sqrt(128.0), 1e-4);
  EXPECT_EQ(largest("conv_in.bias"), 0);
}

TEST(UNet, FourLevelsHaveThePublishedSize) {
  const StateDict weights = state_of(UNet({.labels = 0, .multipliers = {1, 2, 3, 4}}));
  EXPECT_EQ(values_in(weights), 82'955'521);
  EXPECT_EQ(weights.size(), 332);
}

TEST(UNet, TheTimeCodeHasSinesThenCosines) {
  const at::Tensor code = time_code(at::tensor({3999L}), 128)[0];
  for (const int index : {0, 1, 40, 63}) {
    const double angle = 3999 * std::exp(-index * std::log(10000.0) / 63);
    EXPECT_NEAR(code[index].item<double>(), std::sin(angle), 1e-6);
    EXPECT_NEAR(code[64 + index].item<double>(), std::cos(angle), 1e-6);
  }
}

TEST(UNet, RefusesSizesThatMakeNoNetwork) {
  EXPECT_TRUE(refuses([] { require_valid({.width = 48}); }, "its 32 norm groups"));
  EXPECT_TRUE(refuses([] { require_valid({.multipliers = {}}); }, "number of levels is 0"));
  EXPECT_TRUE(refuses([] { require_valid({.multipliers = {1, 999}}); }, "multiplier is 999"));
}

TEST(Denoising, NoisesOnlyTheTargetAtTimesFromOne) {
  const ModelSpec spec = tiny_spec();
  const std::vector<double> shares = spec.schedule.signal_shares();
  const auto data = tiny_noised_events(spec);
  std::set<std::int64_t> times;
  for (std::int64_t seed = 0; seed < 50; ++seed) {
    const Fields sample = data->get({.index = 2, .key = Key(seed)});
    const auto time = sample["time"].item<std::int64_t>();
    times.insert(time);
    const at::Tensor field = (std::sqrt(shares[time]) * sample["noisy"]) -
                             (std::sqrt(1 - shares[time]) * sample["wanted"]);
    EXPECT_TRUE(at::allclose(field, normal_noise(Key(2), {7, 1, 4, 4})[2], 0, 1e-5));
    EXPECT_TRUE(at::equal(sample["condition"], normal_noise(Key(1), {7, 1, 4, 4})[2]));
  }
  EXPECT_EQ(times, (std::set<std::int64_t>{1, 2, 3}));
}

TEST(Denoising, ValidationIsFixedWeightedByExampleAndLeavesDropoutOn) {
  const ModelSpec spec = tiny_spec(0.5);
  const auto data = tiny_noised_events(spec);
  DenoisingTask task(spec, std::make_shared<UNet>(spec.sizes), data);
  const auto loss_in_batches_of = [&](std::int64_t size) {
    return evaluate(task, *data, {}, size).metrics["loss"];
  };
  EXPECT_EQ(loss_in_batches_of(7), loss_in_batches_of(7));
  EXPECT_NEAR(loss_in_batches_of(3), loss_in_batches_of(7), 1e-5);

  Batch batch{stack_fields({data->get({})}), {{.key = Key(1)}}};
  const at::Tensor first = task.forward(batch)["prediction"];
  EXPECT_TRUE(at::equal(first, task.forward(batch)["prediction"]));
  batch.draws[0].key = Key(2);
  EXPECT_FALSE(at::equal(first, task.forward(batch)["prediction"]));
}

TEST(ModelSpec, DamagedMetadataAreRefusedByTheFilesName) {
  const ModelInfo info = to_model_info(tiny_spec());
  EXPECT_EQ(to_model_info(to_model_spec(info, "m")), info);
  for (const auto& item : info.architecture.items()) {
    ModelInfo damaged = info;
    damaged.architecture[item.key()] = item.value().is_string() ? Json(1) : Json("x");
    EXPECT_TRUE(item.key() == "name" || refuses([&] { to_model_spec(damaged, "m"); }, "m: "))
        << item.key();
  }
}

}  // namespace
}  // namespace fovea::diffusion
