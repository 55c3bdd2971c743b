#include "fovea/nn/conv_nd.h"
#include "fovea/nn/ops/conv/conv_function.h"
#include "support/conv_layers.h"

namespace fovea::nn {
namespace {

// Between them these take every path, with partial tiles in depth, and several rounds.
std::vector<ConvLayer> awkward_volume_layers() {
  return {{{1, 1, 1, 1, 1}, 1, {3, 3, 3}},
          {{2, 1, 5, 9, 7}, 20, {3, 3, 3}},
          {{2, 17, 2, 5, 6}, 19, {3, 3, 3}},
          {{1, 33, 7, 9, 10}, 18, {3, 3, 3}},
          {{2, 16, 10, 12, 11}, 35, {3, 3, 3}},
          {{1, 70, 4, 3, 5}, 66, {3, 3, 3}},
          {{2, 24, 21, 50, 47}, 3, {3, 3, 3}},
          {{2, 19, 3, 14, 13}, 21, {1, 3, 3}},
          {{2, 19, 5, 4, 3}, 21, {3, 1, 1}},
          {{2, 33, 3, 6, 5}, 3, {1, 1, 1}},
          {{2, 16, 9, 20, 19}, 35, {3, 3, 3}, {2, 2, 2}},
          {{1, 20, 6, 11, 12}, 9, {3, 3, 3}, {1, 2, 2}},
          {{1, 20, 8, 5, 6}, 9, {3, 3, 3}, {2, 1, 1}},
          {{2, 24, 29, 50, 47}, 2, {3, 3, 3}, {2, 2, 2}},
          {{2, 9, 7, 6, 5}, 5, {1, 1, 1}, {2, 2, 2}},
          {.x = {2, 45, 6, 9, 8}, .out = 17, .kernel = {3, 3, 3}, .joined = 20},
          {.x = {2, 64, 2, 9, 8}, .out = 17, .kernel = {1, 3, 3}, .joined = 32},
          {.x = {3, 83, 21, 18}, .out = 35, .kernel = {3, 3}, .joined = 19},
          {.x = {2, 200, 6, 5}, .out = 150, .kernel = {3, 3}, .joined = 104},
          {.x = {2, 21, 7, 9}, .out = 5, .kernel = {3, 3}, .joined = 10},
          {{2, 35, 7, 9}, 18, {2, 2}, {2, 2}, 0, true},
          {{2, 35, 3, 5, 4}, 18, {2, 2, 2}, {2, 2, 2}, 0, true},
          {{1, 70, 3, 5, 4}, 33, {1, 2, 2}, {1, 2, 2}, 0, true},
          {{2, 9, 4, 3, 5}, 7, {2, 1, 1}, {2, 1, 1}, 0, true},
          {{1, 9, 3, 4, 5}, 7, {3, 3, 3}, {2, 2, 2}, 0, true}};
}

Tensors normal_operands(const ConvLayer& layer) {
  return layer.operands(normal_values, normal_values, normal_values);
}

void expect_layer_is_right(const ConvLayer& layer) {
  SCOPED_TRACE(layer.name());
  const Tensors given = normal_operands(layer);
  const Tensors exact = layer.through_aten(given, at::kDouble);
  on_each_instruction_set([&] { expect_all_close(layer.through_fovea(given), exact, 1e-4); });
  set_fast_kernels(false);
  expect_all_close(layer.through_fovea(given), exact, 1e-4);
  set_fast_kernels(true);
}

TEST(VolumeConv, MatchesFloat64OnAwkwardSizes) {
  at::manual_seed(1);
  std::ranges::for_each(awkward_volume_layers(), expect_layer_is_right);
}

TEST(VolumeConv, MatchesFloat64OnRandomSizes) {
  at::manual_seed(2);
  const auto up_to = [](int64_t most) { return at::randint(1, most + 1, {1}).item<int64_t>(); };
  for (int trial = 0; trial < 60; ++trial) {
    const int64_t side = up_to(3);
    const int64_t step = up_to(3);
    ConvLayer layer = {{up_to(2), 1 + up_to(40), 2 + up_to(9), 1 + up_to(9), 1 + up_to(9)},
                       up_to(40),
                       {up_to(4), side, side},
                       {up_to(3), step, step}};
    layer.transposed = trial % 3 == 0;
    layer.joined = trial % 3 == 1 ? up_to(layer.x[1] - 1) : 0;
    expect_layer_is_right(layer);
  }
}

TEST(VolumeConv, IsIdenticalForAnyNumberOfThreadsInBothArithmetics) {
  for (const ConvLayer& layer : awkward_volume_layers()) {
    SCOPED_TRACE(layer.name());
    const Tensors given = normal_operands(layer);
    for (const auto arithmetic : {kernels::Arithmetic::float32, kernels::Arithmetic::int16}) {
      const ArithmeticGuard guard(arithmetic);
      expect_same_for_any_threads([&] { return layer.through_fovea(given); });
    }
  }
}

TEST(VolumeConv, GivesEachGradientAlone) {
  for (const ConvLayer& layer :
       std::vector<ConvLayer>{{{2, 17, 6, 5, 6}, 19, {3, 3, 3}},
                              {{2, 17, 6, 5, 6}, 19, {3, 3, 3}, {2, 2, 2}},
                              {{2, 17, 3, 5, 4}, 18, {2, 2, 2}, {2, 2, 2}, 0, true}}) {
    const Tensors given = normal_operands(layer);
    const Tensors exact = layer.through_aten(given, at::kDouble);
    for (size_t wanted = 0; wanted < 3; ++wanted) {
      Tensors own = given;
      own[wanted] = given[wanted].detach().requires_grad_();
      const at::Tensor y = volume_conv(
          {own[0], {}, own[1], own[2], layer.stride, layer.padding(), layer.transposed});
      expect_all_close(result_and_gradients(y, {own[wanted]}, given[3]),
                       {exact[0], exact[wanted + 1]}, 1e-4);
    }
  }
}

TEST(VolumeConv, LeavesWhatItCannotDoToATen) {
  const ConvNd flat_across(ConvNdOptions{9, 5, {3, 3, 1}, {2, 2, 1}});
  const at::Tensor x = at::randn({2, 9, 6, 5, 4});
  expect_all_close({flat_across->forward(x)},
                   {at::conv3d(x, flat_across->weight, flat_across->bias, {2, 2, 1}, {1, 1, 0})},
                   1e-5);
  const ConvNd cube(ConvNdOptions{10, 5, {3, 3, 3}, {1, 1, 1}});
  EXPECT_THROW(cube->forward(x), c10::Error);
  EXPECT_THROW(cube->forward(x, at::ones({2, 1, 6, 5, 3})), c10::Error);
}

TEST(ForkedConv, AddsTheGradientOfItsShortcut) {
  for (const Conv2dOptions& options : std::vector<Conv2dOptions>{
           {19, 35, 3, 1, 1}, {190, 200, 3, 1, 1}, {19, 35, 3, 2, 1}, {5, 7, 5, 3, 2}}) {
    const Conv2d conv(options);
    const at::Tensor x = at::randn({3, options.in, 21, 18}).requires_grad_();
    const at::Tensor along_shortcut = at::randn(x.sizes());
    const ForkedConv forked = forward_forked(*conv, x, {.scale = 0.5});
    const at::Tensor y =
        0.5 * at::conv2d(x, conv->weight, conv->bias, options.stride, options.padding);
    const Tensors incoming = {at::randn(y.sizes()), along_shortcut};
    expect_all_close(torch::autograd::grad({forked.y, forked.x}, {x, conv->weight}, incoming),
                     torch::autograd::grad({y, x * 1}, {x, conv->weight}, incoming), 1e-4);
  }
}

}  // namespace
}  // namespace fovea::nn
