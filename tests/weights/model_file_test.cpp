#include "fovea/weights/model_file.h"

#include <ATen/ATen.h>
#include <gtest/gtest.h>

#include "fovea/base/error.h"
#include "fovea/base/random.h"
#include "fovea/weights/safetensors.h"
#include "support/helpers.h"

namespace fovea {

TEST(ModelFile, RoundTrips) {
  const ScratchFolder scratch;
  const ModelInfo info{.task = "classify",
                       .architecture = {{"name", "resnet18"}},
                       .classes = {"<b>", "é"},
                       .preprocessing = {{"mean", {0.1, 0.2}}}};
  const StateDict weights = {{"turned", at::randn({3, 4}).t()},
                             {"count", at::scalar_tensor(7, at::kLong)},
                             {"half", at::randn({3}).to(at::kHalf)},
                             {"empty", at::zeros({0, 2})}};
  write_model(scratch / "best.safetensors", info, weights);
  const ModelFile model = read_model(scratch.path());
  EXPECT_TRUE(model.info == info);
  for (const auto& [name, tensor] : weights) {
    EXPECT_TRUE(model.weights.at(name).equal(tensor)) << name;
  }
}

TEST(ModelFile, ANewerOrForeignFileIsRefusedByName) {
  const ScratchFolder scratch;
  write_safetensors(scratch / "new", {.metadata = {{"fovea.format", "99"}}});
  EXPECT_TRUE(
      refuses([&] { read_model(scratch / "new"); }, "new: the model has format version 99"));
  write_safetensors(scratch / "plain", {.tensors = {{"w", at::ones({1})}}});
  EXPECT_TRUE(refuses([&] { read_model(scratch / "plain"); }, "`fovea import`"));
}

TEST(Safetensors, ADamagedHeaderIsOnlyEverBadInput) {
  std::string whole;
  serialize_safetensors({.tensors = {{"a", at::ones({2, 3})}, {"b", at::ones({4}, at::kLong)}},
                         .metadata = {{"k", "v"}}},
                        [&](std::string_view bytes) { whole += bytes; });
  for (std::size_t length = 0; length < whole.size(); ++length) {
    EXPECT_TRUE(refuses([&] { parse_safetensors(whole.substr(0, length), "cut"); }, "cut: "));
  }
  Random random(Key(4));
  int refused = 0;
  for (int trial = 0; trial < 500; ++trial) {
    std::string damaged = whole;
    damaged[random.integer(0, std::ssize(whole))] =
        std::string_view("9-[]{}\",:e")[random.integer(0, 10)];
    try {
      parse_safetensors(damaged, "damaged");
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 250);
}

}  // namespace fovea
