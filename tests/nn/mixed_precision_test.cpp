#include <limits>
#include <map>

#include "support/conv_layers.h"

namespace fovea::nn {
namespace {

// Each path of the 16-bit products: tiles of each size by tiles and by channels, strided, direct,
// pointwise, in depth, joined and transposed. Most end in a partial run.
std::vector<ConvLayer> rounded_layers() {
  return {{{70, 130, 2, 2}, 70, {3, 3}},
          {{2, 64, 24, 24}, 70, {3, 3}},
          {{2, 65, 30, 30}, 64, {3, 3}},
          {{3, 200, 10, 10}, 190, {3, 3}},
          {{5, 150, 20, 15}, 200, {3, 3}},
          {{2, 70, 32, 31}, 90, {3, 3}, {2, 2}},
          {{2, 3, 41, 38}, 64, {7, 7}, {2, 2}},
          {{1, 70, 9, 8}, 66, {5, 5}},
          {{2, 300, 15, 13}, 141, {1, 1}},
          {{2, 64, 19, 20}, 256, {1, 1}, {2, 2}},
          {{1, 64, 8, 12, 12}, 64, {3, 3, 3}},
          {{1, 64, 10, 10, 10}, 70, {3, 3, 3}},
          {{1, 32, 8, 16, 15}, 64, {3, 3, 3}, {2, 2, 2}},
          {.x = {2, 128, 20, 20}, .out = 64, .kernel = {3, 3}, .joined = 64},
          {{1, 128, 3, 6, 5}, 64, {2, 2, 2}, {2, 2, 2}, 0, true}};
}

at::Tensor rectified_values(at::IntArrayRef sizes) { return at::randn(sizes).relu(); }

at::Tensor sparse_values(at::IntArrayRef sizes) {
  return at::randn(sizes) * (at::rand(sizes) < 0.01);
}

at::Tensor heavy_tailed_values(at::IntArrayRef sizes) {
  return at::randn(sizes) * (2 * at::randn(sizes)).exp();
}

at::Tensor values_in_unequal_channels(at::IntArrayRef sizes) {
  return (at::randn(sizes).transpose(1, -1) * (2 * at::randn({sizes[1]})).exp()).transpose(1, -1);
}

/// As the gradient of a mean over millions of pixels is.
at::Tensor tiny_values(at::IntArrayRef sizes) { return at::randn(sizes) * 1e-12; }

Tensors in_bf16(Tensors tensors) {
  for (at::Tensor& tensor : tensors) {
    tensor = tensor.to(at::kBFloat16).to(at::kFloat);
  }
  return tensors;
}

Tensors with_rounded_products(const ConvLayer& layer, const Tensors& given) {
  const ArithmeticGuard guard(kernels::Arithmetic::int16);
  return layer.through_fovea(given);
}

double share_of_norm(const at::Tensor& found, const at::Tensor& exact) {
  return ((found - exact).norm() / exact.norm()).item<double>();
}

TEST(MixedPrecision, IsAtLeastAsAccurateAsBf16) {
  const std::map<std::string, std::array<ConvLayer::Draw, 3>> kinds = {
      {"rectified", {rectified_values, normal_values, tiny_values}},
      {"sparse", {sparse_values, normal_values, sparse_values}},
      {"heavy-tailed", {heavy_tailed_values, heavy_tailed_values, heavy_tailed_values}},
      {"unequal channels",
       {values_in_unequal_channels, normal_values, values_in_unequal_channels}}};
  at::manual_seed(3);
  for (const auto& [kind, draws] : kinds) {
    std::array<double, 3> worst = {};
    for (const ConvLayer& layer : rounded_layers()) {
      SCOPED_TRACE(kind + ", " + layer.name());
      Tensors given = layer.operands(draws[0], draws[1], draws[2]);
      given[2].zero_();
      const Tensors exact = layer.through_aten(given, at::kDouble);
      // Autocast rounds operands and results, and sums in float32.
      const Tensors autocast = in_bf16(layer.through_aten(in_bf16(given), at::kFloat));
      on_each_instruction_set([&] {
        const Tensors ours = with_rounded_products(layer, given);
        for (size_t index = 0; index < worst.size(); ++index) {
          const double ratio = share_of_norm(ours[index], exact[index]) /
                               share_of_norm(autocast[index], exact[index]);
          EXPECT_LE(ratio, 1) << "result " << index;
          worst[index] = std::max(worst[index], ratio);
        }
      });
    }
    fmt::print("{}: largest shares of bf16's error {:.2f}\n", kind, fmt::join(worst, ", "));
  }
}

TEST(MixedPrecision, RoundsInAllThreePassesAndRepeatsForAnyThreads) {
  for (const ConvLayer& layer : rounded_layers()) {
    SCOPED_TRACE(layer.name());
    const Tensors given = layer.operands(normal_values, normal_values, normal_values);
    expect_same_for_any_threads([&] { return with_rounded_products(layer, given); });
    const Tensors rounded = with_rounded_products(layer, given);
    const Tensors plain = layer.through_fovea(given);
    for (size_t index = 0; index < 3 && fast_kernels(); ++index) {
      EXPECT_GT(share_of_norm(rounded[index], plain[index]), 2e-5) << "result " << index;
    }
  }
}

TEST(MixedPrecision, KeepsZerosExact) {
  const auto zeros = [](at::IntArrayRef sizes) { return at::zeros(sizes); };
  for (const ConvLayer& layer : rounded_layers()) {
    for (const Tensors& given : {layer.operands(zeros, normal_values, zeros),
                                 layer.operands(normal_values, zeros, zeros)}) {
      given[2].zero_();
      for (const at::Tensor& result : with_rounded_products(layer, given)) {
        EXPECT_EQ(result.count_nonzero().item<int64_t>(), 0) << layer.name();
      }
    }
  }
}

TEST(MixedPrecision, PassesOnAValueThatIsNotFinite) {
  using Limits = std::numeric_limits<float>;
  for (const ConvLayer& layer : rounded_layers()) {
    for (const float poison : {Limits::quiet_NaN(), -Limits::infinity()}) {
      // The operand, and the two results that it enters.
      for (const auto [operand, first, second] : {std::array{0, 0, 2}, {1, 0, 1}, {3, 1, 2}}) {
        const Tensors given = layer.operands(rectified_values, normal_values, sparse_values);
        given[operand].view(-1)[0] = poison;
        const Tensors results = with_rounded_products(layer, given);
        for (const int result : {first, second}) {
          EXPECT_FALSE(results[result].isfinite().all().item<bool>())
              << layer.name() << ": " << poison << " in " << operand << ", result " << result;
        }
      }
    }
  }
}

}  // namespace
}  // namespace fovea::nn
