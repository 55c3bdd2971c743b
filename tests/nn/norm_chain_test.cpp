#include "fovea/nn/norm_chain.h"

#include "support/kernels.h"

namespace fovea::nn {
namespace {

struct LayerPlan {
  int64_t kernel = 1;  ///< 0 for a norm alone.
  int64_t out = 0;
  Activation activation = Activation::none;
  bool residual = false;
  int64_t stride = 1;
  bool bias = false;
};

struct ChainPlan {
  std::vector<int64_t> input;
  std::vector<LayerPlan> layers;
  bool training = true;
  bool input_learns = true;
  bool convs_learn = true;
};

/// The results, the running statistics and every gradient.
Tensors chain_results(const ChainPlan& plan, at::ScalarType type) {
  at::manual_seed(1);
  const auto noise = [&](at::IntArrayRef sizes) { return at::randn(sizes).to(type); };
  Tensors leaves;
  const auto leaf = [&](const at::Tensor& values, bool learns = true) {
    return learns ? leaves.emplace_back(values.detach().requires_grad_()) : values.detach();
  };
  const at::Tensor x = leaf(noise(plan.input) + 1, plan.input_learns);
  std::vector<int64_t> sizes = plan.input;
  std::vector<ChainLayer> layers;
  for (const LayerPlan& wanted : plan.layers) {
    ChainLayer layer = {nullptr, BatchNorm(wanted.out), wanted.activation};
    if (wanted.kernel > 0) {
      layer.conv = Conv2d(Conv2dOptions{sizes[1], wanted.out, wanted.kernel, wanted.stride,
                                        wanted.kernel / 2, 1, wanted.bias});
      layer.conv->to(type);
      layer.conv->weight = leaf(layer.conv->weight, plan.convs_learn);
    }
    sizes = {sizes[0], wanted.out, (sizes[2] - 1) / wanted.stride + 1,
             (sizes[3] - 1) / wanted.stride + 1};
    layer.norm->to(type);
    layer.norm->train(plan.training);
    layer.norm->weight = leaf(noise({wanted.out}));
    layer.norm->bias = leaf(noise({wanted.out}));
    layer.norm->running_mean = noise({wanted.out});
    layer.residual = wanted.residual ? leaf(noise(sizes)) : at::Tensor();
    layers.push_back(layer);
  }
  const Tensors outputs = norm_chain(x, layers);
  Tensors incoming;
  for (const at::Tensor& output : outputs) {
    incoming.push_back(noise(output.sizes()));
  }
  Tensors results = torch::autograd::grad(outputs, leaves, incoming);
  results.insert(results.end(), outputs.begin(), outputs.end());
  for (const ChainLayer& layer : layers) {
    results.insert(results.end(), {layer.norm->running_mean, layer.norm->running_var,
                                   layer.norm->num_batches_tracked});
  }
  return results;
}

void expect_chain_is_right(const ChainPlan& plan) {
  const Tensors exact = chain_results(plan, at::kDouble);
  on_each_instruction_set([&] { expect_all_close(chain_results(plan, at::kFloat), exact, 1e-4); });
}

/// From one bottleneck into the next.
ChainPlan junction() {
  using enum Activation;
  return {{2, 9, 7, 11}, {{3, 21, relu}, {1, 70, relu, true}, {1, 19, relu}}};
}

TEST(NormChain, MatchesFloat64FromOneBottleneckIntoTheNext) { expect_chain_is_right(junction()); }

TEST(NormChain, MatchesFloat64WithFrozenParts) {
  for (const int frozen : {1, 2, 4, 7}) {
    SCOPED_TRACE(frozen);
    for (ChainPlan plan : {junction(), ChainPlan{{2, 9, 7, 11}, {{1, 21, Activation::relu}}},
                           ChainPlan{{2, 9, 7, 11}, {{0, 9, Activation::relu}, {1, 5}}}}) {
      plan.training = (frozen & 1) == 0;
      plan.input_learns = (frozen & 2) == 0;
      plan.convs_learn = (frozen & 4) == 0;
      expect_chain_is_right(plan);
    }
  }
}

TEST(NormChain, MatchesFloat64ForEachKindOfEnd) {
  using enum Activation;
  for (const std::vector<LayerPlan>& layers : std::vector<std::vector<LayerPlan>>{
           {{1, 33, relu, true}},
           {{1, 33, none, true}},
           {{1, 33, silu}},
           {{1, 33, silu, true}, {1, 5, leaky_relu}},
           {{0, 17, relu, true}, {1, 5, relu}},
           {{1, 33, none, true}, {1, 40, silu}, {1, 8, relu}},
           {{1, 33, relu, false, 2}, {.out = 7, .activation = relu, .stride = 2}},
           {{0, 17, relu}, {.out = 33, .activation = relu, .bias = true}, {1, 5}}}) {
    expect_chain_is_right({{3, 17, 5, 6}, layers});
  }
}

TEST(NormChain, UsesRunningStatisticsOnOnePixel) {
  expect_chain_is_right({{1, 17, 1, 1}, {{1, 33, Activation::relu}, {1, 5}}});
}

TEST(NormChain, LeavesAGradientAloneThatAnotherLayerStillNeeds) {
  const auto results = [](at::ScalarType type) {
    at::manual_seed(1);
    const at::Tensor x = at::randn({2, 5, 6, 9}).permute({0, 3, 1, 2}).to(type).requires_grad_();
    Conv2d conv(Conv2dOptions{9, 9, 1, 1, 0, 1, false});
    BatchNorm norm(9);
    conv->to(type);
    norm->to(type);
    // A sum hands one tensor to all its terms.
    const at::Tensor y = x.sin() + conv_norm(conv, norm, x, Activation::relu, x) +
                         norm->forward(x, Activation::relu) + norm->forward(x, Activation::relu, x);
    return torch::autograd::grad({y.square().sum()}, {x});
  };
  expect_all_close(results(at::kFloat), results(at::kDouble), 1e-4);
}

/// Several slices and groups of rows. It has no kink at which rounding could change a gradient.
ChainPlan wide_smooth_chain() {
  using enum Activation;
  return {{2, 40, 29, 28}, {{0, 40, silu}, {1, 280, none, true}, {1, 140, silu}}};
}

TEST(NormChain, StaysCloseAndRepeatsInBothArithmetics) {
  const Tensors exact = chain_results(wide_smooth_chain(), at::kDouble);
  for (const auto arithmetic : {kernels::Arithmetic::float32, kernels::Arithmetic::int16}) {
    const ArithmeticGuard guard(arithmetic);
    expect_all_close(chain_results(wide_smooth_chain(), at::kFloat), exact,
                     arithmetic == kernels::Arithmetic::int16 ? 2e-3 : 1e-4);
    expect_same_for_any_threads([] { return chain_results(wide_smooth_chain(), at::kFloat); });
  }
}

}  // namespace
}  // namespace fovea::nn
