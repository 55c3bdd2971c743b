#include "fovea/nn/initial_weights.h"

#include <ATen/ATen.h>

#include <cmath>

namespace fovea::nn {
namespace {

thread_local bool weights_will_be_loaded = false;

}  // namespace

WeightsWillBeLoaded::WeightsWillBeLoaded() : ScopedValue(weights_will_be_loaded, true) {}

at::Tensor initial_weights(at::IntArrayRef sizes, std::int64_t fan_in, at::MemoryFormat format) {
  const at::Tensor weight = at::empty(sizes);
  if (weights_will_be_loaded && !weight.is_contiguous(format)) {
    return at::empty_like(weight, format);
  }
  fill_uniform(weight, 1 / std::sqrt(static_cast<double>(fan_in)));
  return weight.contiguous(format);
}

void fill_uniform(const at::Tensor& weight, double bound) {
  if (!weights_will_be_loaded) {
    weight.detach().uniform_(-bound, bound);
  }
}

void fill_normal(const at::Tensor& weight, double standard_deviation) {
  if (!weights_will_be_loaded) {
    // Through a flat view, because ATen draws five times as fast into a contiguous tensor.
    weight.detach().as_strided({weight.numel()}, {1}).normal_(0, standard_deviation);
  }
}

}  // namespace fovea::nn
