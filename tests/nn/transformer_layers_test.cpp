// LayerNorm, GELU, the residual MLP and attention, against ATen in float64.
#include <ATen/ATen.h>
#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "fovea/nn/layers/layer_norm.h"
#include "fovea/nn/layers/mlp.h"
#include "fovea/nn/ops/attention.h"
#include "fovea/nn/ops/gelu.h"
#include "support/kernels.h"

namespace fovea::nn {
namespace {

using OfTensors = std::function<at::Tensor(const Tensors&)>;

Tensors learning_among(const Tensors& tensors) {
  Tensors learning = tensors;
  std::erase_if(learning, [](const at::Tensor& tensor) { return !tensor.requires_grad(); });
  return learning;
}

Tensors result_and_input_gradients(const OfTensors& function, const Tensors& inputs) {
  const at::Tensor y = function(inputs);
  at::manual_seed(1);
  return result_and_gradients(y, learning_among(inputs), at::randn(y.sizes()));
}

Tensors in_float64(const OfTensors& function, const Tensors& inputs) {
  Tensors doubles;
  for (const at::Tensor& input : inputs) {
    doubles.push_back(input.detach().to(at::kDouble).requires_grad_(input.requires_grad()));
  }
  return result_and_input_gradients(function, doubles);
}

/// On each instruction set, for any threads, and in prediction.
void expect_like_float64(const OfTensors& ours, const OfTensors& exact, const Tensors& inputs,
                         double share) {
  const Tensors expected = in_float64(exact, inputs);
  const auto compute = [&] { return result_and_input_gradients(ours, inputs); };
  expect_all_close(compute(), expected, share);
  on_each_instruction_set([&] { expect_all_close(compute(), expected, share); });
  if (fast_kernels()) {
    expect_same_for_any_threads(compute);
  }
  const at::NoGradGuard no_gradients;
  expect_all_close({ours(inputs)}, {expected[0]}, share);
}

at::Tensor random_leaf(at::IntArrayRef sizes) { return at::randn(sizes).requires_grad_(); }

void fill_randomly(const Tensors& parameters) {
  for (const at::Tensor& parameter : parameters) {
    parameter.detach().normal_(0, parameter.dim() == 2 ? 1 / std::sqrt(parameter.size(1)) : 1);
  }
}

/// The rows of [rows, C] in which a value is not finite.
std::vector<std::int64_t> spoilt_rows(const at::Tensor& y) {
  const at::Tensor rows = y.isfinite().all(1).logical_not().nonzero().contiguous();
  return {rows.data_ptr<std::int64_t>(), rows.data_ptr<std::int64_t>() + rows.numel()};
}

constexpr float kEndless = std::numeric_limits<float>::infinity();

TEST(LayerNorm, EqualsATenOnRowsAndMaps) {
  at::manual_seed(0);
  for (const auto& [channels, side] : {std::pair{3, 1}, {37, 5}, {96, 19}}) {
    SCOPED_TRACE(channels);
    const LayerNorm norm(channels, 1e-3);
    fill_randomly(norm->parameters());
    const auto exact = [](const Tensors& in) {
      return at::layer_norm(in[0], in[1].sizes(), in[1], in[2], 1e-3);
    };
    expect_like_float64([&](const Tensors& in) { return norm->forward(in[0]); }, exact,
                        {random_leaf({side, channels}), norm->weight, norm->bias}, 5e-6);
    expect_like_float64(
        [&](const Tensors& in) { return norm->forward_map(in[0]); },
        [&](const Tensors& in) { return exact({in[0].movedim(1, 3), in[1], in[2]}).movedim(3, 1); },
        {random_leaf({2, channels, side, side}), norm->weight, norm->bias}, 5e-6);
  }
}

TEST(LayerNorm, ALargeMeanDoesNotDrownTheVariance) {
  at::manual_seed(0);
  const at::Tensor x = at::randn({4, 50}) + 3000;
  expect_all_close({LayerNorm(50)->forward(x)}, {at::layer_norm(x.to(at::kDouble), {50})}, 1e-3);
}

TEST(Gelu, IsExactToRounding) {
  const at::Tensor x =
      at::cat({at::linspace(-14, 14, 50'001), torch::tensor({-1e30F, 1e-30F, 1e30F})})
          .requires_grad_();
  const at::Tensor exact = x.detach().to(at::kDouble).requires_grad_();
  const Tensors expected = result_and_gradients(at::gelu(exact), {exact}, at::ones_like(x));
  on_each_instruction_set([&] {
    const Tensors ours = result_and_gradients(nn::gelu(x), {x}, at::ones_like(x));
    EXPECT_LE(((ours[0] - expected[0]) / exact).nan_to_num().abs().max().item<double>(), 2.4e-7);
    EXPECT_LE((ours[1] - expected[1]).abs().max().item<double>(), 2.4e-7);
    EXPECT_FALSE(nn::gelu(torch::tensor({kEndless, -kEndless, NAN})).isfinite().any().item<bool>());
  });
}

TEST(Gelu, TakesAnyLayout) {
  at::manual_seed(0);
  for (const std::int64_t step : {1, 2}) {
    const auto view = [&](const Tensors& in) { return in[0].movedim(0, 2).slice(1, 0, {}, step); };
    expect_like_float64([&](const Tensors& in) { return nn::gelu(view(in)); },
                        [&](const Tensors& in) { return at::gelu(view(in)); },
                        {random_leaf({7, 61, 90})}, 1e-6);
  }
}

struct MlpCase {
  MlpCase(std::int64_t rows, std::int64_t width, std::int64_t hidden)
      : mlp{LayerNorm(width), Linear(width, hidden), Linear(hidden, width), random_leaf({width})},
        inputs{random_leaf({rows, width}),
               random_leaf({rows, width}),
               mlp.norm->weight,
               mlp.norm->bias,
               mlp.fc1->weight,
               mlp.fc1->bias,
               mlp.fc2->weight,
               mlp.fc2->bias,
               mlp.gamma} {
    fill_randomly(inputs);
  }

  OfTensors ours() const {
    return [this](const Tensors& in) { return mlp.forward(in[0], in[1]); };
  }

  static at::Tensor by_aten(const Tensors& in) {
    const at::Tensor normalised = at::layer_norm(in[0], in[2].sizes(), in[2], in[3]);
    return in[1] + in[8] * at::linear(at::gelu(at::linear(normalised, in[4], in[5])), in[6], in[7]);
  }

  ResidualMlp mlp;
  Tensors inputs;
};

TEST(ResidualMlp, EqualsATen) {
  at::manual_seed(0);
  for (const auto& [rows, width, hidden] :
       {std::tuple{1, 5, 3}, {131, 37, 150}, {1700, 24, 96}, {53, 272, 600}}) {
    SCOPED_TRACE(rows);
    const MlpCase given(rows, width, hidden);
    expect_like_float64(given.ours(), MlpCase::by_aten, given.inputs, 1e-5);
  }
}

TEST(ResidualMlp, AnyOneInputMayLearnAloneOrBeFrozen) {
  at::manual_seed(0);
  MlpCase given(70, 19, 40);
  given.mlp.gamma.detach()[0] = 0;
  for (const bool alone : {true, false}) {
    for (const at::Tensor& chosen : given.inputs) {
      for (const at::Tensor& input : given.inputs) {
        input.requires_grad_(input.is_same(chosen) == alone);
      }
      expect_all_close(result_and_input_gradients(given.ours(), given.inputs),
                       in_float64(MlpCase::by_aten, given.inputs), 1e-5);
    }
  }
}

TEST(ResidualMlp, AValueThatIsNotFiniteReachesItsRow) {
  const MlpCase given(9, 20, 50);
  given.inputs[0].detach()[2][19] = NAN;
  given.inputs[0].detach()[7][0] = -kEndless;
  on_each_instruction_set([&] {
    EXPECT_EQ(spoilt_rows(given.ours()(given.inputs)), (std::vector<std::int64_t>{2, 7}));
  });
}

at::Tensor our_attention(const Tensors& in) { return attention(in[0], in[1], in[2]); }

at::Tensor plain_attention(const Tensors& in) {
  return (in[0].matmul(in[1].mT()) / std::sqrt(in[0].size(3))).softmax(3).matmul(in[2]);
}

TEST(Attention, EqualsATen) {
  at::manual_seed(0);
  for (const auto& [heads, queries, keys, width] :
       {std::tuple{1, 1, 2, 1}, {5, 131, 70, 21}, {1, 321, 33, 48}, {1, 9, 130, 272}}) {
    SCOPED_TRACE(queries);
    expect_like_float64(
        our_attention, plain_attention,
        {random_leaf({2, heads, queries, width}), random_leaf({2, heads, keys, width}),
         random_leaf({2, heads, keys, width})},
        1e-5);
  }
}

TEST(Attention, TakesViewsWithAnyStrides) {
  at::manual_seed(0);
  const auto of_joint_projection = [](const at::Tensor& x) {
    return x.view({2, 67, 3, 2, 16}).permute({2, 0, 3, 1, 4}).unbind();
  };
  const auto awkward = [](const at::Tensor& x) {
    const at::Tensor rows = x.unsqueeze(1);
    return Tensors{rows.slice(3, 0, 20), rows.slice(3, 0, 80, 4),
                   rows.slice(0, 0, 1).slice(3, 70, 90).expand({2, -1, -1, -1})};
  };
  for (const auto& split : {std::function<Tensors(const at::Tensor&)>(of_joint_projection),
                            std::function<Tensors(const at::Tensor&)>(awkward)}) {
    expect_like_float64([&](const Tensors& in) { return our_attention(split(in[0])); },
                        [&](const Tensors& in) { return plain_attention(split(in[0])); },
                        {random_leaf({2, 67, 96})}, 1e-5);
  }
}

TEST(Attention, TakesLargeScoresAndShowsValuesThatAreNotFinite) {
  at::manual_seed(0);
  const Tensors inputs = {at::randn({1, 1, 40, 8}) * 300, at::randn({1, 1, 50, 8}),
                          at::randn({1, 1, 50, 8})};
  const at::Tensor exact = plain_attention(
      {inputs[0].to(at::kDouble), inputs[1].to(at::kDouble), inputs[2].to(at::kDouble)});
  on_each_instruction_set([&] {
    expect_all_close({our_attention(inputs)}, {exact}, 1e-3);
    for (const float bad : {kEndless, NAN}) {
      for (std::size_t which = 0; which < inputs.size(); ++which) {
        Tensors spoilt = inputs;
        spoilt[which] = inputs[which].clone();
        spoilt[which][0][0][33][5] = bad;
        EXPECT_FALSE(spoilt_rows(our_attention(spoilt)[0][0]).empty()) << which << " " << bad;
      }
    }
  });
}

}  // namespace
}  // namespace fovea::nn
