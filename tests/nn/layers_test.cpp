// The fast normalisation, pooling and resizing, against ATen in float64.
#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>
#include <torch/csrc/autograd/autograd.h>

#include <functional>
#include <limits>
#include <vector>

#include "fovea/kernels/instruction_set.h"
#include "fovea/nn/batch_norm.h"
#include "fovea/nn/layers/group_norm.h"
#include "fovea/nn/ops/kernel_choice.h"
#include "fovea/nn/ops/spatial/pooling.h"
#include "fovea/nn/ops/spatial/resize.h"

namespace fovea::nn {
namespace {

using LayerInputs = std::vector<at::Tensor>;
using LayerFunction = std::function<at::Tensor(const LayerInputs&)>;
using MapSize = std::vector<std::int64_t>;

/// Fewer channels than a vector, whole and partial vectors, and more rows than one block.
const std::vector<MapSize> kAwkwardMaps = {
    {3, 1, 5, 4}, {2, 7, 1, 3}, {1, 16, 9, 9}, {2, 37, 13, 11}, {5, 530, 4, 4}};

class EachKernelChoice : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    at::manual_seed(1);
    use(GetParam());
  }
  void TearDown() override { use(choices().front()); }

 public:
  static std::vector<std::string> choices() {
    std::vector<std::string> names;
    if constexpr (kernels::kBuilt) {
      names = kernels::instruction_sets();
    }
    names.emplace_back("reference");
    return names;
  }

 private:
  static void use(const std::string& choice) {
    set_fast_kernels(choice != "reference");
    if constexpr (kernels::kBuilt) {
      if (choice != "reference") {
        kernels::limit_instruction_set(choice);
      }
    }
  }
};

at::Tensor random_map(const MapSize& size) {
  return (at::randn(size) * 2 + 1).contiguous(at::MemoryFormat::ChannelsLast);
}

void expect_near_tensor(const at::Tensor& actual, const at::Tensor& expected, double tolerance) {
  ASSERT_EQ(actual.sizes(), expected.sizes());
  const double size = std::max(1.0, expected.abs().max().item<double>());
  EXPECT_LE((actual - expected).abs().max().item<double>(), tolerance * size);
}

/// The result, and the gradient of each input for a fixed gradient of the result.
LayerInputs seeded_results(const LayerFunction& function, const LayerInputs& inputs) {
  for (const at::Tensor& input : inputs) {
    input.requires_grad_();
  }
  const at::Tensor result = function(inputs);
  const at::Tensor seed = at::arange(result.numel(), at::kFloat).sin().view(result.sizes());
  LayerInputs all = torch::autograd::grad({result}, inputs, {seed.to(result.dtype())});
  all.push_back(result.detach());
  return all;
}

void expect_same_layer(const LayerFunction& ours, const LayerFunction& oracle,
                       const LayerInputs& inputs) {
  LayerInputs wide;
  for (const at::Tensor& input : inputs) {
    wide.push_back(input.detach().to(at::kDouble));
  }
  const LayerInputs actual = seeded_results(ours, inputs);
  const LayerInputs expected = seeded_results(oracle, wide);
  for (std::size_t i = 0; i < actual.size(); ++i) {
    SCOPED_TRACE(fmt::format("input {}, tensor {}", inputs[0].sizes().vec(), i));
    expect_near_tensor(actual[i], expected[i], 2e-5);
  }
}

/// A BatchNorm with weights of both signs, and ATen's float64 version of it.
struct BatchNormPair {
  BatchNormPair(std::int64_t channels, bool training) : norm(channels) {
    norm->weight.detach().normal_();
    norm->bias.detach().normal_();
    mean = norm->running_mean.normal_().to(at::kDouble);
    variance = norm->running_var.uniform_(0.5, 2).to(at::kDouble);
    norm->train(training);
  }

  at::Tensor oracle(const LayerInputs& in) const {
    return at::batch_norm(in[0], in[1], in[2], mean, variance, norm->is_training(), 0.1, 1e-5,
                          false);
  }

  void expect_same_statistics() const {
    expect_near_tensor(norm->running_mean, mean, 1e-6);
    expect_near_tensor(norm->running_var, variance, 1e-6);
    EXPECT_EQ(norm->num_batches_tracked.item<std::int64_t>(), norm->is_training() ? 1 : 0);
  }

  BatchNorm norm;
  at::Tensor mean;
  at::Tensor variance;
};

TEST_P(EachKernelChoice, BatchNormMatchesFloat64) {
  for (const MapSize& size : kAwkwardMaps) {
    for (const Activation activation : {Activation::none, Activation::relu, Activation::silu}) {
      for (int variant = 0; variant < 4; ++variant) {
        SCOPED_TRACE(
            fmt::format("activation {}, variant {}", static_cast<int>(activation), variant));
        const bool adds = variant % 2 == 1;
        BatchNormPair pair(size[1], /*training=*/variant < 2);
        LayerInputs inputs = {random_map(size), pair.norm->weight, pair.norm->bias};
        if (adds) {
          inputs.push_back(at::randn(size));
        }
        expect_same_layer(
            [&](const LayerInputs& in) {
              return pair.norm->forward(in[0], activation, adds ? in[3] : at::Tensor());
            },
            [&](const LayerInputs& in) {
              return activate(adds ? pair.oracle(in) + in[3] : pair.oracle(in), activation);
            },
            inputs);
        pair.expect_same_statistics();
      }
    }
  }
}

TEST_P(EachKernelChoice, PooledBatchNormMatchesFloat64) {
  for (const MapSize& size : {MapSize{2, 5, 3, 4}, MapSize{2, 37, 13, 12}}) {
    for (const PoolWindow window : {PoolWindow{}, PoolWindow{.padding = 0, .ceil_mode = true}}) {
      for (const bool training : {true, false}) {
        BatchNormPair pair(size[1], training);
        // With a weight of zero, every place in a window ties.
        pair.norm->weight.detach()[0] = 0;
        pair.norm->bias.detach()[0] = 1;
        expect_same_layer(
            [&](const LayerInputs& in) { return pair.norm->forward_pooled(in[0], window); },
            [&](const LayerInputs& in) {
              return at::max_pool2d(pair.oracle(in).relu(), 3, 2, window.padding, 1,
                                    window.ceil_mode);
            },
            {random_map(size), pair.norm->weight, pair.norm->bias});
        pair.expect_same_statistics();
      }
    }
  }
}

TEST_P(EachKernelChoice, GroupNormMatchesFloat64) {
  const std::vector<std::pair<MapSize, std::int64_t>> cases = {{{3, 6, 5, 4}, 2},
                                                               {{2, 35, 19, 17}, 5},
                                                               {{2, 96, 1, 3}, 32},
                                                               {{1, 9, 6, 6}, 1},
                                                               {{4, 20}, 1}};
  for (const auto& [size, group_count] : cases) {
    for (const Activation activation : {Activation::none, Activation::relu, Activation::silu}) {
      const std::int64_t groups = group_count;
      GroupNorm norm(groups, size[1], 1e-6);
      norm->weight.detach().normal_();
      norm->bias.detach().normal_();
      expect_same_layer([&](const LayerInputs& in) { return norm->forward(in[0], activation); },
                        [&](const LayerInputs& in) {
                          return activate(at::group_norm(in[0], groups, in[1], in[2], 1e-6),
                                          activation);
                        },
                        {at::randn(size) + 1, norm->weight, norm->bias});
    }
  }
}

TEST_P(EachKernelChoice, MaxPoolMatchesFloat64WithTies) {
  const std::vector<PoolWindow> windows = {{3, 2, 1, false}, {3, 2, 0, true},  {2, 2, 1, true},
                                           {2, 3, 0, true},  {5, 1, 2, false}, {16, 7, 8, false},
                                           {17, 9, 8, false}};
  for (const MapSize& size : {MapSize{2, 3, 3, 4}, MapSize{2, 21, 18, 17}}) {
    for (const PoolWindow& window : windows) {
      expect_same_layer([&](const LayerInputs& in) { return max_pool(in[0], window); },
                        [&](const LayerInputs& in) {
                          return at::max_pool2d(in[0], window.size, window.stride, window.padding,
                                                1, window.ceil_mode);
                        },
                        {random_map(size).round()});
    }
  }
}

TEST_P(EachKernelChoice, AveragePoolsMatchFloat64) {
  for (const MapSize& size : kAwkwardMaps) {
    expect_same_layer([](const LayerInputs& in) { return global_average_pool(in[0]); },
                      [](const LayerInputs& in) { return in[0].mean({2, 3}); }, {random_map(size)});
    if (size[2] < 2) {
      continue;
    }
    expect_same_layer([](const LayerInputs& in) { return average_pool(in[0], 2); },
                      [](const LayerInputs& in) { return at::avg_pool2d(in[0], 2); },
                      {random_map(size)});
  }
}

TEST_P(EachKernelChoice, ResizingMatchesFloat64) {
  for (const MapSize& size : {MapSize{2, 7, 1, 3}, MapSize{2, 37, 13, 11}}) {
    for (const MapSize& to : {MapSize{26, 22}, MapSize{25, 21}, MapSize{13, 4}, MapSize{1, 1}}) {
      expect_same_layer(
          [&](const LayerInputs& in) { return resize_bilinear(in[0], to[0], to[1]); },
          [&](const LayerInputs& in) { return at::upsample_bilinear2d(in[0], to, false); },
          {random_map(size)});
      expect_same_layer([&](const LayerInputs& in) { return resize_nearest(in[0], to[0], to[1]); },
                        [&](const LayerInputs& in) { return at::upsample_nearest2d(in[0], to); },
                        {random_map(size)});
    }
  }
}

TEST_P(EachKernelChoice, NotANumberReachesTheOutput) {
  const at::Tensor x = random_map({1, 9, 5, 5});
  x[0][8][2][2] = std::numeric_limits<float>::quiet_NaN();
  BatchNorm norm(9);
  norm->eval();
  for (const at::Tensor& y :
       {norm->forward(x, Activation::relu), norm->forward(x, Activation::silu),
        norm->forward_pooled(x, {}), max_pool(x)}) {
    EXPECT_EQ(y.isnan().sum().item<std::int64_t>(), 1);
  }
}

TEST_P(EachKernelChoice, SiluOfExtremeValuesIsFinite) {
  BatchNorm norm(4);
  norm->eval();
  const at::Tensor x = torch::tensor({-1e6F, -200.0F, 200.0F, 1e6F}).view({1, 4, 1, 1});
  const LayerInputs all = seeded_results(
      [&](const LayerInputs& in) { return norm->forward(in[0], Activation::silu); }, {x});
  EXPECT_TRUE(at::allclose(all[1], x.relu(), 1e-4, 1e-20));
  EXPECT_TRUE(all[0].isfinite().all().item<bool>());
}

TEST_P(EachKernelChoice, OneValuePerChannelTrainsOnRunningStatistics) {
  BatchNormPair pair(11, /*training=*/true);
  expect_same_layer([&](const LayerInputs& in) { return pair.norm->forward(in[0]); },
                    [&](const LayerInputs& in) {
                      return at::batch_norm(in[0], in[1], in[2], pair.mean, pair.variance, false, 0,
                                            1e-5, false);
                    },
                    {random_map({1, 11, 1, 1}), pair.norm->weight, pair.norm->bias});
  EXPECT_TRUE(pair.norm->running_var.to(at::kDouble).equal(pair.variance));
}

TEST_P(EachKernelChoice, CumulativeStatisticsAreThePlainMean) {
  BatchNormPair pair(5, /*training=*/true);
  pair.norm->forward(random_map({2, 5, 3, 3}));
  reset_batch_norm(*pair.norm);
  const CumulativeStatistics cumulative(*pair.norm);
  const at::Tensor batches = at::randn({3, 2, 5, 3, 3}) + 2;
  for (const at::Tensor& batch : batches.unbind()) {
    pair.norm->forward(batch);
  }
  expect_near_tensor(pair.norm->running_mean, batches.mean({0, 1, 3, 4}), 1e-6);
  expect_near_tensor(pair.norm->running_var, batches.var({1, 3, 4}).mean(0), 1e-6);
}

TEST_P(EachKernelChoice, FoldedNormFollowsEveryChange) {
  Conv2d conv(Conv2dOptions{.in = 16, .out = 24, .padding = 1});
  BatchNormPair pair(24, /*training=*/false);
  const at::Tensor x = random_map({2, 16, 9, 9});
  const at::Tensor residual = random_map({2, 24, 9, 9});
  const auto expect_same_as_unfolded = [&] {
    const at::Tensor expected = pair.norm->forward(conv->forward(x), Activation::relu, residual);
    {
      const c10::InferenceMode inference;
      expect_near_tensor(conv_norm(conv, pair.norm, x, Activation::relu, residual),
                         expected.detach(), 2e-5);
    }
    const at::NoGradGuard no_grad;
    expect_near_tensor(conv_norm(conv, pair.norm, x, Activation::relu, residual), expected, 2e-5);
  };
  expect_same_as_unfolded();
  for (const at::Tensor& source : {conv->weight, conv->bias, pair.norm->weight, pair.norm->bias,
                                   pair.norm->running_mean, pair.norm->running_var}) {
    source.detach().mul_(1.5);
    expect_same_as_unfolded();
  }
  pair.norm->train();
  pair.norm->forward(residual.flatten(2));
  pair.norm->eval();
  expect_same_as_unfolded();
}

INSTANTIATE_TEST_SUITE_P(Layers, EachKernelChoice, ::testing::ValuesIn(EachKernelChoice::choices()),
                         [](const auto& test) {
                           std::string name = test.param;
                           std::erase(name, '-');
                           return name;
                         });

TEST(FastNorm, KeepsTheVarianceUnderALargeMean) {
  if (!fast_kernels()) {
    GTEST_SKIP() << "built without Highway";
  }
  // Hounsfield units of bone, with little noise.
  const at::Tensor x = at::randn({4, 3, 40, 40}) * 0.1 + 3000;
  BatchNorm norm(3, 1e-5, /*momentum=*/1.0);
  norm->forward(x);
  EXPECT_TRUE(
      at::allclose(norm->running_var.to(at::kDouble), x.to(at::kDouble).var({0, 2, 3}), 1e-4));
}

TEST(FastNorm, GivesTheSameBitsOnAnyNumberOfThreads) {
  if (!fast_kernels()) {
    GTEST_SKIP() << "built without Highway";
  }
  const at::Tensor x = random_map({4, 20, 23, 23});
  const auto run_on = [&](int threads) {
    at::set_num_threads(threads);
    BatchNorm first(20);
    GroupNorm second(4, 20);
    return seeded_results(
        [&](const LayerInputs& in) {
          return second->forward(resize_bilinear(first->forward_pooled(in[0], {}), 30, 30),
                                 Activation::silu);
        },
        {x, first->weight, second->weight});
  };
  const int usual = at::get_num_threads();
  const LayerInputs one = run_on(1);
  const LayerInputs three = run_on(3);
  at::set_num_threads(usual);
  for (std::size_t i = 0; i < one.size(); ++i) {
    EXPECT_TRUE(one[i].equal(three[i])) << i;
  }
}

}  // namespace
}  // namespace fovea::nn
