#include "fovea/nn/conv.h"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>
#include <gtest/gtest.h>
#include <torch/csrc/autograd/autograd.h>

#include <future>
#include <limits>
#include <string>
#include <vector>

#include "fovea/nn/ops/conv/conv_function.h"
#include "fovea/nn/ops/conv/weight_cache.h"
#include "fovea/nn/ops/kernel_choice.h"
#include "support/kernels.h"

namespace fovea::nn {
namespace {

struct ConvCase {
  int64_t batch, in, out, height, width;
  int64_t kernel = 3, stride = 1, padding = 1, end_padding = 0;

  std::string name() const {
    return fmt::format("{} x {} x {}, {} to {} channels, kernel {}, stride {}, padding {} and {}",
                       batch, height, width, in, out, kernel, stride, padding, end_padding);
  }
};

// Between them these take every path, with partial tiles, vectors, panels, blocks and rounds.
const std::vector<ConvCase> kConvCases = {{1, 1, 1, 1, 1},
                                          {2, 17, 19, 2, 2},
                                          {3, 33, 18, 5, 6},
                                          {2, 9, 70, 7, 7},
                                          {3, 16, 32, 33, 30},
                                          {1, 40, 3, 1, 150},
                                          {40, 12, 13, 2, 5},
                                          {2, 3, 20, 13, 9},
                                          {2, 130, 67, 4, 3},
                                          {5, 21, 10, 47, 1},
                                          {10, 185, 180, 15, 13},
                                          {3, 70, 200, 10, 10},
                                          {4, 150, 140, 12, 18},
                                          {6, 20, 24, 36, 35},
                                          {9, 19, 35, 21, 27},
                                          {24, 70, 40, 7, 7},
                                          {6, 130, 135, 34, 35},
                                          {2, 16, 20, 12, 11, 3, 2, 0, 1},
                                          {2, 3, 20, 61, 50, 7, 2, 3},
                                          {2, 1, 8, 9, 30, 7, 2, 3},
                                          {3, 32, 40, 15, 14, 3, 2, 1},
                                          {5, 17, 20, 47, 54, 3, 2, 1},
                                          {2, 70, 90, 23, 24, 3, 2, 1},
                                          {1, 32, 20, 5, 6, 3, 2, 1},
                                          {2, 24, 9, 9, 9, 3, 2, 0},
                                          {2, 300, 530, 3, 3, 1, 1, 0},
                                          {3, 16, 35, 30, 31, 1, 2, 0},
                                          {1, 13, 7, 6, 8, 5, 1, 2},
                                          {2, 8, 8, 5, 4, 2, 3, 4}};

/// A convolution with every part of the epilogue that `parts` has a bit for.
struct ConvTrial {
  ConvTrial(const ConvCase& sizes, unsigned parts)
      : geometry{sizes.stride, sizes.padding, 1, sizes.end_padding} {
    auto generator = at::make_generator<at::CPUGeneratorImpl>(parts + 1);
    const auto side = [&](int64_t size) {
      return (size + 2 * sizes.padding + sizes.end_padding - sizes.kernel) / sizes.stride + 1;
    };
    y_grad = at::randn({sizes.batch, sizes.out, side(sizes.height), side(sizes.width)}, generator);
    const auto optional = [&](unsigned bit, at::IntArrayRef shape) {
      return (parts & bit) != 0 ? at::randn(shape, generator) : at::Tensor();
    };
    inputs = {at::randn({sizes.batch, sizes.in, sizes.height, sizes.width}, generator),
              at::randn({sizes.out, sizes.in, sizes.kernel, sizes.kernel}, generator) /
                  (sizes.kernel * std::sqrt(sizes.in)),
              optional(1, {sizes.out}), optional(2, {sizes.batch, sizes.out}),
              optional(4, y_grad.sizes())};
    relu = (parts & 8U) != 0;
    scale = (parts & 16U) != 0 ? 0.3 : 1;
  }

  /// The result, then the gradient of each input that is defined and not `frozen`.
  template <typename Function>
  std::vector<at::Tensor> differentiate(at::ScalarType type, const Function& function) const {
    std::vector<at::Tensor> leaves(inputs.size());
    std::vector<at::Tensor> wanted;
    for (size_t index = 0; index < inputs.size(); ++index) {
      if (inputs[index].defined()) {
        leaves[index] = inputs[index].to(type).detach().requires_grad_(index != frozen);
        if (index != frozen) {
          wanted.push_back(leaves[index]);
        }
      }
    }
    return result_and_gradients(function(leaves), wanted, y_grad);
  }

  std::vector<at::Tensor> ours() const {
    return differentiate(at::kFloat, [&](const std::vector<at::Tensor>& given) {
      const Epilogue epilogue = {relu, given[4], scale, given[3]};
      EXPECT_EQ(conv_kernels_take(given[0], given[1], given[2], geometry, epilogue),
                fast_kernels());
      return conv2d(given[0], given[1], given[2], geometry, epilogue);
    });
  }

  /// Rounding can move a value across the ReLU's kink, so y_grad is first cleared near it.
  std::vector<at::Tensor> exact() {
    return differentiate(at::kDouble, [&](const std::vector<at::Tensor>& given) {
      const int64_t end = geometry.end_padding;
      at::Tensor y = at::conv2d(at::constant_pad_nd(given[0], {0, end, 0, end}), given[1], given[2],
                                geometry.stride, geometry.padding);
      y = scale * (given[3].defined() ? y + given[3].unsqueeze(2).unsqueeze(3) : y);
      y = given[4].defined() ? y + given[4] : y;
      y_grad.masked_fill_(y.detach().abs() < 1e-3, 0);
      return relu ? y.relu() : y;
    });
  }

  ConvGeometry geometry;
  std::vector<at::Tensor> inputs;  ///< x, weight, bias, sample_bias, residual
  at::Tensor y_grad;
  bool relu;
  double scale;
  size_t frozen = 5;
};

// A wrong or missing term is of the order of the largest value; rounding stays near 1e-5.
void expect_conv_close(const std::vector<at::Tensor>& ours, const std::vector<at::Tensor>& exact) {
  EXPECT_TRUE(ours[0].is_contiguous(at::MemoryFormat::ChannelsLast));
  expect_all_close(ours, exact, 4e-5);
}

void expect_conv_right_everywhere(ConvTrial trial) {
  const std::vector<at::Tensor> exact = trial.exact();
  on_each_instruction_set([&] { expect_conv_close(trial.ours(), exact); });
  set_fast_kernels(false);
  expect_conv_close(trial.ours(), exact);
  set_fast_kernels(true);
}

TEST(Conv, MatchesFloat64OnAwkwardSizes) {
  for (const ConvCase& sizes : kConvCases) {
    SCOPED_TRACE(sizes.name());
    expect_conv_right_everywhere(ConvTrial(sizes, 0b11011));
    if (sizes.in < 100) {
      expect_conv_right_everywhere(ConvTrial(sizes, 0b00100));
    }
  }
}

TEST(Conv, MatchesFloat64OnRandomSizesAndEpilogues) {
  auto generator = at::make_generator<at::CPUGeneratorImpl>(7);
  const auto up_to = [&](int64_t most) {
    return at::randint(1, most + 1, {1}, generator).item<int64_t>();
  };
  for (unsigned parts = 0; parts < 160; ++parts) {
    ConvCase sizes = {up_to(4), up_to(40), up_to(40), up_to(20), up_to(20)};
    if (parts >= 64) {
      sizes.kernel = std::min({up_to(5), sizes.height, sizes.width});
      sizes.stride = up_to(3);
      sizes.padding = up_to(4) - 1;
      sizes.end_padding = parts % 3;
    }
    SCOPED_TRACE(sizes.name());
    ConvTrial trial(sizes, parts);
    trial.frozen = static_cast<size_t>(up_to(6) - 1);
    expect_conv_right_everywhere(trial);
  }
}

TEST(Conv, IsIdenticalFromRunToRunAndForAnyNumberOfThreads) {
  for (const ConvCase& sizes : kConvCases) {
    SCOPED_TRACE(sizes.name());
    const ConvTrial trial(sizes, 0b11011);
    expect_same_for_any_threads([&] { return trial.ours(); });
  }
}

TEST(Conv, StaysCloseWithRoundedProductsOnAwkwardSizes) {
  const ArithmeticGuard guard(kernels::Arithmetic::int16);
  for (const ConvCase& sizes : kConvCases) {
    SCOPED_TRACE(sizes.name());
    ConvTrial trial(sizes, 0b10111);
    trial.frozen = sizes.batch % 3;
    const Tensors exact = trial.exact();
    on_each_instruction_set([&] { expect_all_close(trial.ours(), exact, 5e-3); });
  }
}

TEST(Conv, PixelShuffleAndItsGradientEqualATens) {
  for (const int64_t factor : {2, 3}) {
    for (const int64_t channels : {1, 7, 16}) {
      const at::Tensor x = at::randn({2, channels * factor * factor, 3, 5}).requires_grad_();
      const at::Tensor y = nn::pixel_shuffle(x, factor);
      EXPECT_TRUE(y.is_contiguous(at::MemoryFormat::ChannelsLast));
      EXPECT_TRUE(y.equal(at::pixel_shuffle(x, factor)));
      const at::Tensor y_grad = at::randn(y.sizes());
      EXPECT_TRUE(
          torch::autograd::grad({y}, {x}, {y_grad})[0].equal(at::pixel_unshuffle(y_grad, factor)));
    }
  }
}

TEST(Conv, StaysAccurateOnLayersOfRealSize) {
  for (const ConvCase& sizes : std::vector<ConvCase>{{8, 128, 128, 2, 2},
                                                     {2, 128, 128, 16, 16},
                                                     {4, 128, 128, 14, 14},
                                                     {2, 64, 64, 48, 48},
                                                     {10, 128, 128, 14, 14},
                                                     {2, 64, 128, 32, 32, 3, 2, 1},
                                                     {2, 256, 128, 16, 16, 1, 1, 0}}) {
    ConvTrial trial(sizes, 0);
    trial.inputs[0].relu_();
    const std::vector<at::Tensor> exact = trial.exact();
    const std::vector<at::Tensor> ours = trial.ours();
    std::vector<double> errors(ours.size());
    for (size_t index = 0; index < ours.size(); ++index) {
      errors[index] = ((ours[index] - exact[index]).norm() / exact[index].norm()).item<double>();
      EXPECT_LT(errors[index], 1e-5) << sizes.name();
    }
    fmt::print("{}: y {:.1e}, x_grad {:.1e}, weight_grad {:.1e}\n", sizes.name(), errors[0],
               errors[1], errors[2]);
  }
}

TEST(Conv, ReluKeepsNaNSoThatDivergenceIsSeen) {
  const Conv2d conv(Conv2dOptions{.in = 16, .out = 16, .padding = 1});
  at::Tensor x = at::ones({2, 16, 8, 8});
  x[1][3][4][4] = std::numeric_limits<float>::quiet_NaN();
  const at::Tensor y = conv->forward(x, {.relu = true});
  EXPECT_TRUE(y[1].select(1, 4).select(1, 4).isnan().all().item<bool>());
  EXPECT_FALSE(y[0].isnan().any().item<bool>());
}

TEST(Conv, LeavesMismatchedArgumentsToATen) {
  const at::Tensor x = at::ones({1, 4, 5, 5});
  const ConvGeometry same = {.padding = 1};
  EXPECT_THROW(conv2d(x, at::ones({2, 5, 3, 3}), {}, same), c10::Error);
  EXPECT_THROW(conv2d(x, at::ones({2, 4, 3, 3}), at::ones({3}), same), c10::Error);
  EXPECT_THROW(conv2d(x, at::ones({2, 4, 7, 7}), {}, ConvGeometry{}), c10::Error);
  EXPECT_THROW(conv2d(x, at::ones({2, 4, 3, 3}), {}, same, {.residual = x}), c10::Error);
}

TEST(Conv, PredictsWithTheCurrentWeightsFromSeveralThreads) {
  Conv2d conv(Conv2dOptions{.in = 16, .out = 24, .padding = 1});
  const at::Tensor x = at::randn({2, 16, 20, 20});
  const auto predict = [&] {
    const at::NoGradGuard no_grad;
    return conv->forward(x);
  };
  for (int change = 0; change < 3; ++change) {
    const at::Tensor trained = conv->forward(x);
    std::vector<std::future<at::Tensor>> predictions(4);
    for (auto& prediction : predictions) {
      prediction = std::async(std::launch::async, predict);
    }
    for (auto& prediction : predictions) {
      EXPECT_TRUE(prediction.get().equal(trained));
    }
    if (change == 0) {
      conv->weight.detach().mul_(2);
    } else {
      conv->weight.set_data(at::randn_like(conv->weight));
    }
  }
}

TEST(Conv, DerivesFromAWeightOnceForEachVersionAndForm) {
  const at::Tensor weight = at::ones({4});
  int derived = 0;
  const auto derive = [&](float* floats) { floats[0] = static_cast<float>(++derived); };
  EXPECT_EQ(derived_from_weight(weight, 4, 1, derive).item<int>(), 1);
  EXPECT_EQ(derived_from_weight(weight, 4, 1, derive).item<int>(), 1);
  EXPECT_EQ(derived_from_weight(weight, 2, 1, derive).item<int>(), 2);
  weight.add_(1);
  EXPECT_EQ(derived_from_weight(weight, 2, 1, derive).item<int>(), 3);
  EXPECT_FALSE(derived_from_weight(at::ones({4}), 2, int64_t{1} << 40, derive).defined());
}

}  // namespace
}  // namespace fovea::nn
