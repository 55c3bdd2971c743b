#include "fovea/kernels/depthwise/expanded_norm.h"

#include <algorithm>
#include <numeric>

namespace fovea::kernels {
namespace {

void add_multiple(double factor, const float* values, int64_t count, double* sums) {
  for (int64_t index = 0; index < count; ++index) {
    sums[index] += factor * values[index];
  }
}

}  // namespace

ExpandedMoments::ExpandedMoments(const PointwiseShape& shape, const float* x, const float* weight)
    : shape_(shape),
      mean_(shape.in),
      ones_(shape.in, 1),
      zeros_(shape.in),
      covariance_(shape.out * shape.in) {
  const int64_t in = shape.in;
  std::vector<float> own(in * in);
  measure_norm_statistics({1, shape.rows, in, in}, x, mean_.data(), own.data());
  pointwise_backward({.shape = {shape.rows, in, in},
                      .x = centred(x),
                      .y_grad = centred(x),
                      .scale = 1.F / static_cast<float>(shape.rows),
                      .weight_grad = own.data()});
  for (int64_t out = 0; out < shape.out; ++out) {
    for (int64_t i = 0; i < in; ++i) {
      add_multiple(weight[out * in + i], &own[i * in], in, &covariance_[out * in]);
    }
  }
}

void ExpandedMoments::write(const float* weight, float* mean, float* variance) const {
  const int64_t in = shape_.in;
  const std::vector<double> centre(mean_.begin(), mean_.end());
  for (int64_t out = 0; out < shape_.out; ++out, weight += in) {
    mean[out] = static_cast<float>(std::inner_product(weight, weight + in, centre.data(), 0.0));
    variance[out] = static_cast<float>(
        std::max(std::inner_product(weight, weight + in, &covariance_[out * in], 0.0), 0.0));
  }
}

void ExpandedMoments::add_gradients(const NormFactors& norm, const float* x, const float* weight,
                                    float* x_grad, float* weight_grad) const {
  const int64_t in = shape_.in;
  const auto rows = static_cast<double>(shape_.rows);
  // w^T diag(slope) w, and then one more row: offset w.
  std::vector<double> sums((in + 1) * in);
  for (int64_t out = 0; out < shape_.out; ++out, weight += in) {
    const double slope = norm.slope()[out];
    const double offset = norm.offset()[out];
    for (int64_t i = 0; i <= in; ++i) {
      add_multiple(i < in ? slope * weight[i] : offset, weight, in, &sums[i * in]);
    }
    for (int64_t i = 0; weight_grad != nullptr && i < in; ++i) {
      weight_grad[out * in + i] +=
          static_cast<float>(rows * (slope * covariance_[out * in + i] + offset * mean_[i]));
    }
  }
  if (x_grad != nullptr) {
    const std::vector<float> layer(sums.begin(), sums.end());
    pointwise_forward({.shape = {shape_.rows, in, in},
                       .x = centred(x),
                       .weight = layer.data(),
                       .epilogue = {.bias = &layer[in * in], .residual = x_grad},
                       .y = x_grad});
  }
}

TileSource ExpandedMoments::centred(const float* x) const {
  const ChannelAffine centring{shape_.in, mean_.data(), ones_.data(), zeros_.data()};
  return {.make = [=](const Tile& tile, bool) { normalize_rows(centring, x, nullptr, tile); },
          .touches = {x}};
}

}  // namespace fovea::kernels
