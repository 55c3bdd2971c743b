// Convolutions of images and volumes with their operands, and ATen as the oracle for them.
#pragma once

#include <fmt/ranges.h>

#include <functional>
#include <string>
#include <vector>

#include "fovea/nn/conv.h"
#include "fovea/nn/ops/conv/volume_function.h"
#include "support/kernels.h"

namespace fovea {

struct ConvLayer {
  using Sizes = std::vector<int64_t>;
  using Draw = std::function<at::Tensor(at::IntArrayRef sizes)>;

  Sizes x;
  int64_t out = 0;
  Sizes kernel;
  Sizes stride = Sizes(kernel.size(), 1);
  /// The last this many of x's channels are a tensor of their own.
  int64_t joined = 0;
  bool transposed = false;

  std::string name() const {
    return fmt::format("{} to {} channels, kernel {}, stride {}{}{}", fmt::join(x, "x"), out,
                       fmt::join(kernel, "x"), fmt::join(stride, "x"), joined > 0 ? ", joined" : "",
                       transposed ? ", transposed" : "");
  }

  Sizes padding() const {
    Sizes half;
    for (const int64_t side : kernel) {
      half.push_back(transposed ? 0 : (side - 1) / 2);
    }
    return half;
  }

  /// x, weight, bias and y's gradient.
  Tensors operands(const Draw& map, const Draw& weight, const Draw& gradient) const {
    Sizes weight_sizes = transposed ? Sizes{x[1], out} : Sizes{out, x[1]};
    Sizes y = {x[0], out};
    for (size_t axis = 0; axis < kernel.size(); ++axis) {
      weight_sizes.push_back(kernel[axis]);
      y.push_back(transposed
                      ? (x[axis + 2] - 1) * stride[axis] + kernel[axis]
                      : (x[axis + 2] + 2 * padding()[axis] - kernel[axis]) / stride[axis] + 1);
    }
    return {map(x), weight(weight_sizes), weight({out}), gradient(y)};
  }

  /// y, and the gradients of x, weight and bias.
  Tensors through_aten(const Tensors& given, at::ScalarType type) const {
    const Tensors leaves = as_leaves(given, type);
    return result_and_gradients(
        at::convolution(leaves[0], leaves[1], leaves[2], stride, padding(), 1, transposed, 0, 1),
        leaves, given[3]);
  }

  Tensors through_fovea(const Tensors& given) const {
    const Tensors leaves = as_leaves(given, at::kFloat);
    const Sizes around = padding();
    if (x.size() == 4 && joined == 0 && !transposed) {
      return result_and_gradients(
          nn::conv2d(leaves[0], leaves[1], leaves[2], {stride[0], around[0]}), leaves, given[3]);
    }
    const nn::VolumeConv conv = {leaves[0].slice(1, 0, x[1] - joined),
                                 joined > 0 ? leaves[0].slice(1, -joined) : at::Tensor(),
                                 leaves[1],
                                 leaves[2],
                                 stride,
                                 around,
                                 transposed};
    EXPECT_EQ(nn::volume_kernels_take(conv), nn::fast_kernels());
    return result_and_gradients(nn::volume_conv(conv), leaves, given[3]);
  }

  static Tensors as_leaves(const Tensors& given, at::ScalarType type) {
    const auto leaf = [&](size_t place) { return given[place].to(type).detach().requires_grad_(); };
    return {leaf(0), leaf(1), leaf(2)};
  }
};

inline at::Tensor normal_values(at::IntArrayRef sizes) { return at::randn(sizes); }

}  // namespace fovea
