#include "fovea/tasks/superres/model/network.h"

#include <ATen/ATen.h>
#include <c10/util/ScopeExit.h>

#include "fovea/base/random.h"
#include "fovea/infer/symmetries.h"
#include "fovea/nn/ops/kernel_choice.h"
#include "fovea/tasks/superres/model/inference.h"
#include "fovea/train/run/weights.h"
#include "support/helpers.h"

namespace fovea::superres {
namespace {

std::shared_ptr<Network> network_for_test(const Architecture& architecture) {
  return std::make_shared<Network>(architecture, 255, std::vector(architecture.channels, 0.4));
}

std::int64_t parameters_below(const Network& network, const std::string& prefix = "") {
  std::int64_t count = 0;
  for (const auto& parameter : network.named_parameters()) {
    count += parameter.key().starts_with(prefix) ? parameter.value().numel() : 0;
  }
  return count;
}

std::int64_t published_size(const std::string& name, const std::vector<int>& scales) {
  Architecture architecture = named_architecture(name);
  architecture.scales = scales;
  return parameters_below(*network_for_test(architecture));
}

/// Small networks of every kind.
std::vector<Architecture> assorted_architectures() {
  return {{.scales = {1}, .blocks = 1, .width = 4},
          {.scales = {2}, .channels = 1, .blocks = 2, .width = 4},
          {.scales = {3}, .blocks = 2, .width = 4, .branches = 1},
          {.scales = {4}, .blocks = 2, .width = 8, .branches = 2, .halve_width = true},
          {.scales = {4},
           .blocks = 1,
           .width = 4,
           .branches = 2,
           .halve_blocks = false,
           .branches_read_body = true},
          {.scales = {8}, .channels = 2, .blocks = 1, .width = 4, .branches = 3},
          {.name = "mdsr-baseline", .scales = {2, 3, 4}, .blocks = 1, .width = 4}};
}

/// Its output shows the size of each tile that it was given.
Enlarger tile_size_reporter(std::int64_t overlap) {
  return {.scale = 1, .overlap = overlap, .run = [](const at::Tensor& low) {
            return at::full({1, 1, low.size(1), low.size(2)}, 1000 * low.size(1) + low.size(2));
          }};
}

TEST(SuperresNetwork, HasThePublishedNumbersOfParameters) {
  EXPECT_EQ(published_size("edsr-baseline", {2}), 1'369'859);
  EXPECT_EQ(published_size("edsr-baseline", {3}), 1'554'499);
  EXPECT_EQ(published_size("edsr-baseline", {4}), 1'517'571);
  EXPECT_EQ(published_size("edsr", {2}), 40'729'603);
  EXPECT_EQ(published_size("edsr", {3}), 43'680'003);
  EXPECT_EQ(published_size("edsr", {4}), 43'089'923);
  EXPECT_EQ(published_size("mdsr-baseline", {2, 3, 4}), 3'227'203);
  EXPECT_EQ(published_size("mdsr", {2, 3, 4}), 7'953'987);
  const auto irl = network_for_test({.scales = {4}, .branches = 2});
  EXPECT_EQ(parameters_below(*irl, "master_branch."), 1'517'571);
  EXPECT_EQ(parameters_below(*irl, "recons_branch."), 814'147);
  EXPECT_EQ(parameters_below(*irl, "recons_branch_1."), 371'011);
}

TEST(SuperresNetwork, AllowsOneBranchForEachShuffle) {
  const auto check = [](const Architecture& architecture) {
    return [=] { check_architecture(architecture); };
  };
  EXPECT_TRUE(refuses(check({.scales = {4}, .branches = 3}), "x4 allows at most 2"));
  EXPECT_TRUE(refuses(check({.scales = {3}, .branches = 2}), "x3 allows at most 1"));
  EXPECT_TRUE(refuses(check({.name = "mdsr", .branches = 1}), "need an EDSR"));
  EXPECT_TRUE(refuses(check({.scales = {5}}), "not by 5"));
  EXPECT_TRUE(refuses(check({.scales = {2, 3}}), "has one scale"));
}

TEST(SuperresNetwork, IsRecognisedFromItsWeightsAndItsDescription) {
  for (const Architecture& architecture : assorted_architectures()) {
    EXPECT_EQ(
        fields_to_json(architecture_of_weights(state_of(*network_for_test(architecture)), "")),
        fields_to_json(architecture));
    EXPECT_EQ(to_model_spec(to_model_info({architecture}), "m").architecture, architecture);
  }
  ModelInfo damaged = to_model_info({});
  damaged.architecture["width"] = 1'000'000;
  EXPECT_TRUE(refuses([&] { to_model_spec(damaged, "m"); }, "width is 1000000"));
}

TEST(SuperresNetwork, TheReachIsTheFarthestInputThatMatters) {
  EXPECT_EQ(reach_of({.scales = {2}}, 2), 2 * 16 + 4);
  EXPECT_EQ(reach_of({.scales = {4}}, 4), 2 * 16 + 4);
  // The fast kernels' rounding errors reach further than the network does.
  nn::set_fast_kernels(false);
  const auto restore = c10::make_scope_exit([] { nn::set_fast_kernels(true); });
  for (const Architecture& architecture : assorted_architectures()) {
    const auto network = network_for_test(architecture);
    for (const at::Tensor& parameter : network->parameters()) {
      parameter.detach().fill_(0.1);
    }
    const int scale = architecture.scales.back();
    const at::Tensor low = at::full({1, architecture.channels, 1, 61}, 200.0).requires_grad_();
    const std::vector<at::Tensor> outputs = network->forward(low, scale);
    sum_of_branches(outputs, outputs.size()).narrow(3, 30L * scale, scale).sum().backward();
    const at::Tensor columns = low.grad().sum({0, 1, 2}).nonzero();
    EXPECT_EQ((columns - 30).abs().max().item<int>(), reach_of(architecture, scale))
        << describe(architecture);
  }
}

TEST(SuperresWarmStart, LeavesOnlyANewUpsamplerUnfilled) {
  const StateDict x2 = state_of(*network_for_test({.scales = {2}, .blocks = 1, .width = 4}));
  for (const int scale : {3, 4}) {
    const auto network = network_for_test({.scales = {scale}, .blocks = 1, .width = 4});
    const StateDict before = copy_to_cpu(state_of(*network));
    warm_start(*network, x2, "x2.pt");
    for (const auto& [name, tensor] : state_of(*network)) {
      const bool is_new = name.starts_with(scale == 3 ? "tail.0.0." : "tail.0.2.");
      EXPECT_TRUE(tensor.equal((is_new ? before : x2).at(name))) << name;
    }
  }
}

TEST(SuperresWarmStart, EachStageTakesTheFileOfTheOneBefore) {
  Architecture architecture{.scales = {4}, .blocks = 2, .width = 4};
  const at::Tensor low = at::rand({1, 3, 6, 5}) * 255;
  auto earlier = network_for_test(architecture);
  for (architecture.branches = 1; architecture.branches <= 2; ++architecture.branches) {
    const auto network = network_for_test(architecture);
    warm_start(*network, state_of(*earlier), "stage.pt");
    const std::vector<at::Tensor> outputs = earlier->forward(low, 4);
    for (std::size_t branch = 0; branch < outputs.size(); ++branch) {
      EXPECT_TRUE(network->forward(low, 4)[branch].allclose(outputs[branch], 1e-4, 1e-3));
    }
    earlier = network;
  }
}

TEST(SuperresWarmStart, RefusesEveryOtherDifference) {
  const Architecture architecture{.blocks = 2, .width = 4};
  const auto network = network_for_test(architecture);
  for (const char* name :
       {"body.1.body.2.bias", "tail.0.0.bias", "tail.1.weight", "sub_mean.bias"}) {
    StateDict weights = copy_to_cpu(state_of(*network));
    weights.erase(name);
    EXPECT_TRUE(refuses([&] { warm_start(*network, weights, "w.pt"); }, name));
  }
  const StateDict deeper = state_of(*network_for_test({.blocks = 3, .width = 4}));
  EXPECT_TRUE(refuses([&] { warm_start(*network, deeper, "w.pt"); }, "body.2"));
  EXPECT_TRUE(refuses([&] { warm_start(*network, {{"fc.weight", at::ones(2)}}, "w.pt"); },
                      "no EDSR, MDSR, RCAN or RDN"));
}

TEST(SuperresTiles, EveryBranchEqualsAWholePassAtAnySize) {
  Random random(Key(5));
  for (const Architecture& architecture : assorted_architectures()) {
    Inference inference{.members = {{.network = network_for_test(architecture)}}};
    const int scale = architecture.scales.back();
    const at::Tensor low =
        at::rand({architecture.channels, random.integer(1, 8), random.integer(45, 60)}) * 255;
    const auto enlarge = [&](const InferenceOptions& options, const at::Tensor& image) {
      inference.options = options;
      return enlarge_whole(inference.enlarger(scale, {}, architecture.channels), image);
    };
    for (const at::Tensor& image : {low, low.transpose(1, 2)}) {
      const at::Tensor whole = enlarge({.tile_size = 1000}, image);
      ASSERT_EQ(whole.size(0), architecture.branches + 1);
      EXPECT_TRUE(enlarge({.tile_size = 11}, image).allclose(whole, 0, 2e-3));
      EXPECT_TRUE(enlarge({.chop = true}, image).allclose(whole, 0, 2e-3));
      EXPECT_FALSE(enlarge({.tile_size = 11, .overlap = 1}, image).allclose(whole, 0, 2e-3));
    }
  }
}

TEST(SuperresTiles, DoNotGrowWithTheImage) {
  Enlarger enlarger = tile_size_reporter(4);
  enlarger.tile_size = 20;
  const at::Tensor sizes = enlarge_whole(enlarger, at::empty({1, 301, 97}));
  EXPECT_LE(sizes.floor_divide(1000).max().item<int>(), 28);
  EXPECT_LE(sizes.remainder(1000).max().item<int>(), 28);
}

TEST(SuperresTiles, ChopTakesFourCornersAndChopsLargeOnesAgain) {
  const auto tile_sizes = [](std::int64_t overlap, std::int64_t height, std::int64_t width) {
    return enlarge_whole(with_chop(tile_size_reporter(overlap)), at::empty({1, height, width}));
  };
  EXPECT_TRUE(tile_sizes(10, 41, 63).eq(30'041).all().item<bool>());
  EXPECT_TRUE(tile_sizes(10, 779, 779).eq(399'399).all().item<bool>());
  EXPECT_TRUE(tile_sizes(10, 781, 780).eq(210'210).all().item<bool>());
  EXPECT_TRUE(tile_sizes(300, 610, 610).eq(605'605).all().item<bool>());

  Enlarger corner_marker = tile_size_reporter(10);
  corner_marker.run = [](const at::Tensor& low) { return (low * 0 + low[0][0][0]).unsqueeze(0); };
  const at::Tensor columns = at::arange(63).expand({1, 41, 63});
  const at::Tensor marked = enlarge_whole(with_chop(corner_marker), columns)[0][0][0];
  EXPECT_EQ(marked[30].item<int>(), 0);
  EXPECT_EQ(marked[31].item<int>(), 63 - 41);
}

TEST(SuperresTiles, SelfEnsembleMakesEachBranchSymmetric) {
  const Inference inference{
      .members = {{.network = network_for_test({.blocks = 2, .width = 4, .branches = 1})}},
      .options = {.self_ensemble = true, .tile_size = 9}};
  const Enlarger enlarger = inference.enlarger(2, {}, 3);
  const at::Tensor low = at::rand({3, 7, 40}) * 255;
  const at::Tensor result = enlarge_whole(enlarger, low);
  for (const infer::View& view : infer::views_of(infer::square_symmetries())) {
    EXPECT_TRUE(enlarge_whole(enlarger, view.apply(low)).allclose(view.apply(result), 0, 2e-3));
  }
}

TEST(SuperresInference, AOneChannelNetworkEnlargesLumaOrEachChannel) {
  const Inference inference{
      .members = {{.network = network_for_test({.channels = 1, .blocks = 1, .width = 4})}}};
  const auto enlarge = [&](const at::Tensor& low) {
    return enlarge_whole(inference.enlarger(2, {}, low.size(0)), low).sum(0);
  };
  const at::Tensor low = (at::rand({5, 6, 7}) * 255).round();
  EXPECT_TRUE(enlarge(low).narrow(0, 3, 1).allclose(enlarge(low.narrow(0, 3, 1)), 0, 1e-3));
  const at::Tensor rgb = low.narrow(0, 0, 3);
  const at::Tensor result = enlarge(rgb);
  EXPECT_TRUE(luma(result, 255).allclose(enlarge(luma(rgb, 255)), 0, 1e-3));
  const at::Tensor bicubic = enlarge_bicubic(rgb, 2, {}, Edge::mirror);
  EXPECT_TRUE((result[0] - result[2]).allclose(bicubic[0] - bicubic[2], 0, 1e-3));
}

}  // namespace
}  // namespace fovea::superres
