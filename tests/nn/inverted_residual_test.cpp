#include "fovea/nn/ops/conv/inverted_residual.h"

#include <limits>

#include "support/kernels.h"

namespace fovea::nn {
namespace {

/// Fills the module with the same values for any type, and gives the leaves that learn.
Tensors fill_and_list(torch::nn::Module& module, at::ScalarType type, const std::string& frozen) {
  Tensors leaves;
  for (const auto& buffer : module.named_buffers()) {
    if (buffer->is_floating_point()) {
      buffer->uniform_(0.5, 1.5);
      buffer->set_data(buffer->to(type));
    }
  }
  for (const auto& parameter : module.named_parameters()) {
    if (parameter->dim() == 1) {
      parameter->detach().uniform_(-1, 1);
    }
    parameter->set_data(parameter->to(type));
    parameter->set_requires_grad(frozen.empty() || !parameter.key().starts_with(frozen));
    if (parameter->requires_grad()) {
      leaves.push_back(*parameter);
    }
  }
  return leaves;
}

struct BlockCase {
  std::vector<int64_t> x;
  /// 0 for a block that does not expand.
  int64_t wide = 0;
  int64_t out = x[1];
  int64_t kernel = 3;
  int64_t stride = 1;
  bool training = true;
  /// "x", or how the names of the frozen parameters start.
  std::string frozen;
  double input_mean = 0.5;

  InvertedResidual make(torch::nn::Module& owner) const {
    const int64_t width = wide == 0 ? x[1] : wide;
    const auto conv = [&](const char* name, Conv2dOptions options) {
      options.bias = false;
      return owner.register_module(name, Conv2d(options));
    };
    return {wide == 0 ? nullptr : conv("conv1", {x[1], wide, 1}),
            owner.register_module("norm1", BatchNorm(width)),
            conv("conv2", {width, width, kernel, stride, kernel / 2, width}),
            owner.register_module("norm2", BatchNorm(width)),
            owner.register_module("gate", SqueezeExcite(width, 5, Activation::silu, "a", "b")),
            conv("conv3", {width, out, 1}),
            owner.register_module("norm3", BatchNorm(out)),
            wide > 0 && out == x[1] && stride == 1};
  }

  /// The result, the gradients, the running statistics, and a prediction with those.
  Tensors run(at::ScalarType type) const {
    at::manual_seed(2);
    torch::nn::Module owner;
    InvertedResidual block = make(owner);
    Tensors leaves = fill_and_list(owner, type, frozen);
    const at::Tensor input = (at::randn(x) + input_mean).to(type);
    if (frozen != "x") {
      leaves.push_back(input.requires_grad_());
    }
    owner.train(training);
    const at::Tensor y = inverted_residual(block, input);
    EXPECT_EQ(y.grad_fn()->name().find("InvertedResidual") != std::string::npos,
              fast_kernels_take(input));
    Tensors results = result_and_gradients(y, leaves, at::randn(y.sizes()));
    std::ranges::copy(owner.buffers(), std::back_inserter(results));
    owner.eval();
    const at::NoGradGuard no_grad;
    results.push_back(inverted_residual(block, input));
    return results;
  }
};

void expect_block_like_float64(const BlockCase& block, double share = 1e-4) {
  SCOPED_TRACE(c10::str(at::IntArrayRef(block.x), " to ", block.wide, ", frozen ", block.frozen));
  const Tensors exact = block.run(at::kDouble);
  on_each_instruction_set([&] { expect_all_close(block.run(at::kFloat), exact, share); });
}

/// Without expansion, with one in cache, and with a stored one.
std::vector<BlockCase> each_kind_of_block() {
  return {{{3, 19, 9, 7}, 0, 11}, {{3, 11, 9, 7}, 37}, {{3, 67, 5, 3}, 170}};
}

TEST(InvertedResidualBlock, EqualsFloat64) {
  for (BlockCase block : each_kind_of_block()) {
    expect_block_like_float64(block);
    block.kernel = 5;
    block.stride = 2;
    expect_block_like_float64(block);
  }
  expect_block_like_float64({{2, 5, 37, 30}, 21, 7, 3, 2});
  expect_block_like_float64({{1, 40, 31, 17}, 200});
  expect_block_like_float64({{70, 6, 1, 1}, 18});
}

TEST(InvertedResidualBlock, TakesRunningStatisticsInEvaluationAndForOneValue) {
  for (BlockCase block : each_kind_of_block()) {
    block.training = false;
    expect_block_like_float64(block);
  }
  expect_block_like_float64({{1, 6, 2, 2}, 18, 7, 3, 2});
}

TEST(InvertedResidualBlock, LeavesOutFrozenTensors) {
  for (BlockCase block : each_kind_of_block()) {
    for (const char* frozen : {"x", "conv", "norm", "gate"}) {
      block.frozen = frozen;
      expect_block_like_float64(block);
    }
  }
}

TEST(InvertedResidualBlock, KeepsTheVarianceUnderALargeMean) {
  expect_block_like_float64({.x = {2, 8, 20, 20}, .wide = 24, .out = 9, .input_mean = 100}, 1e-3);
}

TEST(InvertedResidualBlock, GivesTheSameBitsOnAnyThreads) {
  expect_same_for_any_threads([] { return BlockCase{{3, 12, 30, 21}, 72}.run(at::kFloat); });
  expect_same_for_any_threads([] { return BlockCase{{9, 64, 7, 7}, 330}.run(at::kFloat); });
}

TEST(InvertedResidualBlock, PassesANaNOn) {
  for (BlockCase block : each_kind_of_block()) {
    block.out = 4;
    torch::nn::Module owner;
    InvertedResidual layers = block.make(owner);
    const at::Tensor x = at::randn(block.x);
    x[1][2][0][0] = std::numeric_limits<float>::quiet_NaN();
    owner.eval();
    const at::NoGradGuard no_grad;
    const at::Tensor predicted = inverted_residual(layers, x);
    EXPECT_TRUE(predicted[1].isnan().all().item<bool>());
    EXPECT_TRUE(predicted[0].isfinite().all().item<bool>());
    owner.train();
    EXPECT_TRUE(inverted_residual(layers, x).isnan().all().item<bool>());
  }
}

Tensors gated_sum_results(at::IntArrayRef sizes, at::ScalarType type) {
  at::manual_seed(3);
  SqueezeExcite layer(sizes[1], 7, Activation::relu, "fc1", "fc2");
  Tensors leaves = fill_and_list(*layer, type, "");
  const at::Tensor map = at::randn(sizes).to(type).requires_grad_();
  const at::Tensor shortcut = at::randn(sizes).to(type).requires_grad_();
  leaves.insert(leaves.end(), {map, shortcut});
  return result_and_gradients(layer->forward(map, shortcut), leaves, at::randn(sizes));
}

TEST(SqueezeExciteLayer, EqualsFloat64OnAnyThreads) {
  for (const std::vector<int64_t>& sizes : {std::vector<int64_t>{3, 21, 25, 23}, {2, 70, 1, 1}}) {
    const Tensors exact = gated_sum_results(sizes, at::kDouble);
    on_each_instruction_set(
        [&] { expect_all_close(gated_sum_results(sizes, at::kFloat), exact, 2e-5); });
    expect_same_for_any_threads([&] { return gated_sum_results(sizes, at::kFloat); });
  }
}

}  // namespace
}  // namespace fovea::nn
