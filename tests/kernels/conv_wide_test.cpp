// Runs the convolution steps with the vector width and register count of AVX-512 on any processor,
// by giving them plain arrays for vectors. It checks their indexing, not the instructions.
#include <ATen/ATen.h>
#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <span>
#include <vector>

#include "fovea/kernels/conv/convolution.h"
#include "fovea/kernels/conv/lookahead.h"
#include "fovea/kernels/conv/meter.h"
#include "fovea/kernels/conv/steps.h"
#include "fovea/kernels/instruction_set.h"

namespace fovea::kernels {
namespace {
namespace wide {

#define HWY_ATTR
#define HWY_INLINE inline
#define HWY_NOINLINE
#define HWY_LIKELY(condition) (condition)

constexpr int64_t kLanes = 16;
constexpr int kRegisters = 32;
using Vector = std::array<float, kLanes>;

/// Out of line, so that this file compiles quickly.
[[gnu::noinline]] Vector mul_add(const Vector& a, const Vector& b, Vector c) {
  for (size_t lane = 0; lane < c.size(); ++lane) {
    c[lane] += a[lane] * b[lane];
  }
  return c;
}

[[gnu::noinline]] Vector splat(float value) {
  Vector result;
  result.fill(value);
  return result;
}

[[gnu::noinline]] Vector operator+(const Vector& a, const Vector& b) {
  return mul_add(splat(1), b, a);
}
[[gnu::noinline]] Vector operator-(const Vector& a, const Vector& b) {
  return mul_add(splat(-1), b, a);
}
[[gnu::noinline]] Vector operator*(const Vector& a, const Vector& b) {
  return mul_add(a, b, splat(0));
}

[[gnu::noinline]] Vector load_first(const float* from, int64_t count) {
  Vector result = {};
  std::copy_n(from, count, result.begin());
  return result;
}

[[gnu::noinline]] void store_first(const Vector& value, float* to, int64_t count) {
  std::copy_n(value.begin(), count, to);
}

Vector load(const float* from) { return load_first(from, kLanes); }
void store(const Vector& value, float* to) { store_first(value, to, kLanes); }
void stream(const Vector& value, float* to) { store(value, to); }

[[gnu::noinline]] Vector first_then_rest(int64_t count, const Vector& first, Vector rest) {
  std::copy_n(first.begin(), count, rest.begin());
  return rest;
}

[[gnu::noinline]] Vector where_positive(const Vector& gate, Vector value) {
  for (size_t lane = 0; lane < value.size(); ++lane) {
    value[lane] = gate[lane] <= 0 ? 0 : value[lane];
  }
  return value;
}

[[gnu::noinline]] void transpose_4x4(const float* from, int64_t from_stride, float* to,
                                     int64_t to_stride) {
  for (int64_t index = 0; index < 16; ++index) {
    to[index % 4 * to_stride + index / 4] = from[index / 4 * from_stride + index % 4];
  }
}

#define FOVEA_UNROLL(times)
#define FOVEA_STEP
#include "fovea/kernels/conv/winograd/steps-inl.h"

}  // namespace wide

/// y, x_grad, weight_grad and sample_bias_grad, all flat.
std::vector<at::Tensor> convolve_with(const ConvSteps& steps, const ConvShape& shape) {
  at::manual_seed(3);
  const at::Tensor x = at::randn({shape.batch * shape.height * shape.width * shape.in});
  const at::Tensor weight = at::randn({shape.out * shape.kernel * shape.kernel * shape.in});
  const at::Tensor y_grad =
      at::randn({shape.batch * shape.out_height() * shape.out_width() * shape.out});
  const at::Tensor gate = at::randn_like(y_grad);
  const at::Tensor bias = at::randn({shape.batch * shape.out});
  std::vector<at::Tensor> results = {at::zeros_like(y_grad), at::zeros_like(x),
                                     at::zeros_like(weight), at::zeros_like(bias)};
  const auto floats = [](const at::Tensor& tensor) { return tensor.data_ptr<float>(); };
  if constexpr (kBuilt) {
    conv_forward(steps, {shape,
                         floats(x),
                         floats(weight),
                         {floats(bias), floats(bias), floats(gate), 0.5F, true},
                         floats(results[0])});
    conv_backward(steps, {shape, floats(x), floats(weight), floats(y_grad),
                          conv_backward_takes_relu(steps, shape) ? floats(gate) : nullptr, 0.5F,
                          floats(results[1]), floats(results[2]), floats(results[3])});
  }
  return results;
}

TEST(ConvSteps, SixteenLanesGiveTheSameResults) {
  const std::vector<ConvShape> shapes = {{2, 2, 2, 70, 75},           {2, 8, 7, 150, 70},
                                         {3, 10, 10, 49, 81},         {4, 24, 23, 17, 35},
                                         {40, 8, 8, 9, 20},           {2, 31, 30, 3, 40, 7, 2, 3},
                                         {2, 9, 8, 48, 33, 3, 2, 1},  {2, 24, 23, 33, 48, 3, 2, 1},
                                         {2, 5, 5, 300, 70, 1, 1, 0}, {1, 7, 7, 24, 5, 5, 1, 2},
                                         {10, 14, 13, 17, 35}};
  if constexpr (kBuilt) {
    ConvSteps wide_steps = {};
    wide::fill_basic_steps(wide_steps);
    wide::fill_large_tile_steps(wide_steps);
    wide::fill_largest_tile_steps(wide_steps);
    wide::fill_strided_steps(wide_steps);
    for (size_t number = 0; number < shapes.size(); ++number) {
      const std::vector<at::Tensor> expected = convolve_with(conv_steps(), shapes[number]);
      const std::vector<at::Tensor> found = convolve_with(wide_steps, shapes[number]);
      for (size_t index = 0; index < found.size(); ++index) {
        EXPECT_LE((found[index] - expected[index]).abs().max().item<float>(),
                  1e-4 * expected[index].abs().max().item<float>())
            << "shape " << number << ", result " << index;
      }
    }
  } else {
    GTEST_SKIP() << "built without Highway";
  }
}

TEST(ConvSteps, TheMeterCountsWhatTheProductsDo) {
  if constexpr (kBuilt) {
    static std::atomic<int64_t> seen;
    ConvSteps counting = conv_steps();
    counting.multiply = counting.multiply_transposed = [](const Product& product) {
      seen += 2 * product.rows * product.depth * product.columns;
    };
    for (const ConvShape& shape : std::vector<ConvShape>{{4, 24, 23, 17, 35},
                                                         {2, 8, 7, 150, 70},
                                                         {2, 24, 23, 33, 48, 3, 2, 1},
                                                         {2, 32, 30, 3, 40, 7, 2, 3}}) {
      seen = 0;
      const int64_t before = product_flops();
      convolve_with(counting, shape);
      EXPECT_EQ(product_flops() - before, seen);
    }
  } else {
    GTEST_SKIP() << "built without Highway";
  }
}

}  // namespace
}  // namespace fovea::kernels
