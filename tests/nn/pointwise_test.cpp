#include "fovea/nn/conv.h"
#include "fovea/nn/linear.h"
#include "support/kernels.h"

namespace fovea::nn {
namespace {

struct LinearSizes {
  int64_t rows, in, out;
};

/// Partial vectors and tiles, several depths, slices and groups of rows, and weights that stream.
constexpr std::array<LinearSizes, 7> kLinearSizes = {{{1, 1, 1},
                                                      {8, 37, 5},
                                                      {65, 16, 96},
                                                      {200, 300, 70},
                                                      {1700, 45, 131},
                                                      {1600, 150, 33},
                                                      {131, 270, 530}}};

/// x, weight, bias and the result's gradient.
Tensors linear_inputs(const LinearSizes& sizes) {
  at::manual_seed(sizes.rows);
  return {at::randn({sizes.rows, sizes.in}), at::randn({sizes.out, sizes.in}),
          at::randn({sizes.out}), at::randn({sizes.rows, sizes.out})};
}

Tensors as_leaves(const Tensors& inputs, at::ScalarType type) {
  Tensors leaves;
  for (const at::Tensor& input : inputs) {
    leaves.push_back(input.detach().to(type).requires_grad_());
  }
  return leaves;
}

Tensors linear_results(const Tensors& inputs, at::ScalarType type) {
  const Tensors leaves = as_leaves({inputs[0], inputs[1], inputs[2]}, type);
  return result_and_gradients(nn::linear(leaves[0], leaves[1], leaves[2]), leaves, inputs[3]);
}

TEST(Linear, MatchesFloat64OnEachInstructionSet) {
  for (const LinearSizes& sizes : kLinearSizes) {
    SCOPED_TRACE(sizes.rows);
    const Tensors inputs = linear_inputs(sizes);
    const Tensors exact = linear_results(inputs, at::kDouble);
    on_each_instruction_set([&] {
      expect_all_close(linear_results(inputs, at::kFloat), exact, 1e-5);
      const ArithmeticGuard mixed(kernels::Arithmetic::int16);
      expect_all_close(linear_results(inputs, at::kFloat), exact, 1e-3);
    });
  }
}

TEST(Linear, GivesTheSameBitsForAnyThreads) {
  for (const auto arithmetic : {kernels::Arithmetic::float32, kernels::Arithmetic::int16}) {
    const ArithmeticGuard guard(arithmetic);
    for (const LinearSizes& sizes : std::span(kLinearSizes).last(4)) {
      const Tensors inputs = linear_inputs(sizes);
      expect_same_for_any_threads([&] { return linear_results(inputs, at::kFloat); });
    }
  }
}

TEST(Linear, GivesEachGradientAlone) {
  const Tensors inputs = linear_inputs({200, 300, 170});
  const Tensors exact = linear_results(inputs, at::kDouble);
  for (size_t learner = 0; learner < 3; ++learner) {
    Tensors own = inputs;
    own[learner] = own[learner].detach().requires_grad_();
    expect_all_close(
        result_and_gradients(nn::linear(own[0], own[1], own[2]), {own[learner]}, own[3]),
        {exact[0], exact[learner + 1]}, 1e-5);
  }
}

TEST(Linear, TakesAnyAxesAndStridesAndSeesChangedWeightsInPrediction) {
  const at::NoGradGuard no_grad;
  const at::Tensor weight = at::randn({40, 9}).t();
  for (const at::Tensor& x : {at::randn({40}), at::randn({2, 40, 3, 5}).permute({0, 2, 3, 1})}) {
    expect_all_close({nn::linear(x, weight, {})}, {at::linear(x, weight)}, 1e-5);
    weight.add_(1);
  }
  EXPECT_THROW(nn::linear(at::randn({2, 39}), weight, {}), c10::Error);
}

TEST(Linear, HasASecondDerivative) {
  const Tensors inputs = linear_inputs({8, 37, 5});
  const auto penalty_gradients = [&](at::ScalarType type) {
    const Tensors leaves = as_leaves({inputs[0], inputs[1], inputs[2]}, type);
    const at::Tensor loss = nn::linear(leaves[0], leaves[1], leaves[2]).square().sum();
    const Tensors first = torch::autograd::grad({loss}, leaves, {}, true, /*create_graph=*/true);
    return torch::autograd::grad(
        {first[0].square().sum() + first[1].square().sum() + first[2].square().sum()}, leaves);
  };
  expect_all_close(penalty_gradients(at::kFloat), penalty_gradients(at::kDouble), 1e-5);
}

TEST(Linear, LetsAValueThatIsNotFiniteThrough) {
  for (const auto arithmetic : {kernels::Arithmetic::float32, kernels::Arithmetic::int16}) {
    const ArithmeticGuard guard(arithmetic);
    const Tensors inputs = linear_inputs({200, 300, 70});
    inputs[0][199][299] = NAN;
    const Tensors results = linear_results(inputs, at::kFloat);
    EXPECT_FALSE(results[0][199].isfinite().any().item<bool>());
    EXPECT_TRUE(results[0][198].isfinite().all().item<bool>());
    EXPECT_FALSE(results[2].isfinite().all().item<bool>());
  }
}

TEST(PointwiseConv, MatchesFloat64WithStridesAndTheWholeEpilogue) {
  for (const int64_t stride : {1, 2, 3}) {
    at::manual_seed(stride);
    const at::Tensor y_grad = at::randn({3, 35, 10 / stride + 1, 7 / stride + 1});
    const Tensors inputs = {at::randn({3, 21, 11, 8}), at::randn({35, 21, 1, 1}), at::randn({35}),
                            at::randn({3, 35}), at::randn_like(y_grad)};
    const auto results = [&](at::ScalarType type) {
      const Tensors leaves = as_leaves(inputs, type);
      const at::Tensor y =
          conv2d(leaves[0], leaves[1], leaves[2], {.stride = stride},
                 {.relu = true, .residual = leaves[4], .scale = 0.5, .sample_bias = leaves[3]});
      return result_and_gradients(y, leaves, y_grad);
    };
    on_each_instruction_set(
        [&] { expect_all_close(results(at::kFloat), results(at::kDouble), 1e-5); });
  }
}

}  // namespace
}  // namespace fovea::nn
