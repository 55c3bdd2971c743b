// Small helpers for autograd functions that call kernels.
#pragma once

#include <ATen/ATen.h>
#include <torch/csrc/autograd/custom_function.h>

#include <cstdint>
#include <utility>

namespace fovea::nn {

/// No copy if `x` is so already.
inline at::Tensor as_channels_last(const at::Tensor& x) {
  return x.contiguous(at::MemoryFormat::ChannelsLast);
}

inline at::Tensor empty_map(at::IntArrayRef sizes, at::ScalarType type = at::kFloat) {
  return at::empty(sizes, type, at::MemoryFormat::ChannelsLast);
}

/// Null for an undefined tensor.
inline float* floats_or_null(const at::Tensor& x) {
  return x.defined() ? x.data_ptr<float>() : nullptr;
}

/// Carries one plain struct from a forward pass to its backward pass.
template <typename Value>
class Remembered : public torch::CustomClassHolder {
 public:
  explicit Remembered(Value value) : value_(std::move(value)) {}

  static void put(torch::autograd::AutogradContext* context, Value value) {
    context->saved_data["remembered"] =
        c10::IValue::make_capsule(c10::make_intrusive<Remembered>(std::move(value)));
  }

  static const Value& get(torch::autograd::AutogradContext* context) {
    return static_cast<Remembered&>(*context->saved_data["remembered"].toCapsule()).value_;
  }

 private:
  Value value_;
};

}  // namespace fovea::nn
