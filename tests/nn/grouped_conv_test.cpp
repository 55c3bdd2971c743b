#include "fovea/nn/ops/conv/grouped_conv.h"

#include <fmt/format.h>

#include <limits>

#include "support/kernels.h"

namespace fovea::nn {
namespace {

struct GroupedCase {
  std::vector<int64_t> x;
  int64_t kernel = 3;
  int64_t stride = 1;
  /// 0 for a depthwise layer.
  int64_t groups = 0;
  int64_t out = x[1];
  int64_t padding = kernel / 2;

  ConvGeometry geometry() const { return {stride, padding, groups == 0 ? x[1] : groups}; }

  Tensors leaves(at::ScalarType type) const {
    at::manual_seed(1);
    Tensors tensors = {at::randn(x), at::randn({out, x[1] / geometry().groups, kernel, kernel}),
                       at::randn({out})};
    for (at::Tensor& tensor : tensors) {
      tensor = tensor.to(type).requires_grad_();
    }
    return tensors;
  }

  /// The result and the gradients of all leaves but the `frozen` one.
  Tensors run(at::ScalarType type, int frozen = -1) const {
    const Tensors all = leaves(type);
    Tensors learning = all;
    if (frozen >= 0) {
      all[frozen].set_requires_grad(false);
      learning.erase(learning.begin() + frozen);
    }
    const at::Tensor y = conv2d(all[0], all[1], all[2], geometry());
    return result_and_gradients(y, learning, at::randn(y.sizes()));
  }
};

void expect_like_float64(const GroupedCase& layer, double share, int frozen = -1) {
  SCOPED_TRACE(fmt::format("{}, kernel {}, stride {}, {} groups",
                           c10::str(at::IntArrayRef(layer.x)), layer.kernel, layer.stride,
                           layer.groups));
  const Tensors leaves = layer.leaves(at::kFloat);
  EXPECT_EQ(
      grouped_conv2d_with_kernels(leaves[0], leaves[1], leaves[2], layer.geometry()).defined(),
      fast_kernels());
  const Tensors exact = layer.run(at::kDouble, frozen);
  on_each_instruction_set([&] { expect_all_close(layer.run(at::kFloat, frozen), exact, share); });
}

TEST(DepthwiseConv, EqualsFloat64ForEachKernelAndStride) {
  for (const int64_t kernel : {1, 3, 5, 7, 9, 11}) {
    for (const int64_t stride : {1, 2}) {
      expect_like_float64({{2, 19, 9, 14}, kernel, stride}, 1e-5);
      expect_like_float64({{1, 3, 6, 17}, kernel, stride}, 1e-5);
      expect_like_float64({{3, 16, 1, 1}, kernel, stride}, 1e-5);
    }
  }
}

TEST(DepthwiseConv, EqualsFloat64AcrossBandsSlicesAndGroupsOfImages) {
  expect_like_float64({{1, 21, 61, 45}, 3, 1}, 1e-5);
  expect_like_float64({{2, 21, 59, 46}, 5, 2}, 1e-5);
  expect_like_float64({{1, 5, 30, 240}, 3, 2}, 1e-5);
  expect_like_float64({{13, 330, 3, 4}, 3, 1}, 1e-5);
}

TEST(DepthwiseConv, TakesLessPaddingAndEvenKernels) {
  expect_like_float64({.x = {2, 7, 12, 10}, .kernel = 5, .stride = 2, .padding = 0}, 1e-5);
  expect_like_float64({.x = {2, 7, 11, 10}, .kernel = 4, .stride = 2, .padding = 1}, 1e-5);
  expect_like_float64({.x = {2, 7, 11, 10}, .kernel = 6, .stride = 1, .padding = 2}, 1e-5);
}

TEST(GroupedConv, EqualsFloat64) {
  for (const int64_t stride : {1, 2}) {
    expect_like_float64({{2, 44, 9, 14}, 3, stride, 11}, 2e-4);
    expect_like_float64({{3, 15, 41, 40}, 3, stride, 3, 6}, 2e-4);
    expect_like_float64({{2, 80, 1, 1}, 3, stride, 2}, 2e-4);
    expect_like_float64({{2, 48, 5, 4}, 1, stride, 3, 9}, 2e-4);
  }
}

TEST(GroupedConv, LeavesOutFrozenTensors) {
  for (const int frozen : {0, 1, 2}) {
    expect_like_float64({{2, 20, 9, 8}, 3, 2}, 1e-5, frozen);
    expect_like_float64({{2, 20, 9, 8}, 3, 1, 5}, 2e-4, frozen);
  }
}

TEST(GroupedConv, GivesTheSameBitsOnAnyThreads) {
  expect_same_for_any_threads([] { return GroupedCase{{3, 170, 30, 19}, 3, 2}.run(at::kFloat); });
  expect_same_for_any_threads([] { return GroupedCase{{3, 64, 40, 41}, 3, 1, 8}.run(at::kFloat); });
}

TEST(DepthwiseConv, KeepsANaNToItsChannelAndImage) {
  const at::Tensor x = at::ones({2, 20, 5, 5});
  x[0][18][4][4] = std::numeric_limits<float>::quiet_NaN();
  const at::Tensor y = conv2d(x, at::ones({20, 1, 3, 3}), {}, {.padding = 1, .groups = 20});
  EXPECT_EQ(y.isnan().sum().item<int64_t>(), 4);
  EXPECT_EQ(y[0][18].isnan().sum().item<int64_t>(), 4);
}

}  // namespace
}  // namespace fovea::nn
