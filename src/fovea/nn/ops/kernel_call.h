// Small helpers for autograd functions that call kernels.
#pragma once

#include <ATen/ATen.h>
#include <torch/csrc/autograd/custom_function.h>

#include <cstdint>
#include <optional>
#include <utility>

#include "fovea/nn/ops/kernel_choice.h"

namespace fovea::nn {

/// For images and volumes. Anything else is row-major.
inline at::MemoryFormat channels_last_format(std::size_t dimensions) {
  return dimensions == 4   ? at::MemoryFormat::ChannelsLast
         : dimensions == 5 ? at::MemoryFormat::ChannelsLast3d
                           : at::MemoryFormat::Contiguous;
}

/// No copy if `x` is so already.
inline at::Tensor as_channels_last(const at::Tensor& x) {
  return x.contiguous(channels_last_format(x.dim()));
}

inline at::Tensor empty_map(at::IntArrayRef sizes, at::ScalarType type = at::kFloat) {
  return at::empty(sizes, type, channels_last_format(sizes.size()));
}

/// Null for an undefined tensor.
inline float* floats_or_null(const at::Tensor& x) {
  return x.defined() ? x.data_ptr<float>() : nullptr;
}

inline const float* floats_if_given(const std::optional<at::Tensor>& x) {
  return x ? floats_or_null(*x) : nullptr;
}

/// For an optional argument of an autograd function.
inline std::optional<at::Tensor> in_kernel_order(const at::Tensor& x) {
  return x.defined() ? std::optional(as_channels_last(x)) : std::nullopt;
}

inline bool wants_gradient(const at::Tensor& x) { return x.defined() && x.requires_grad(); }

/// Room for the gradient of `x`, channels last. Even the strides of axes of size 1 must match, or
/// autograd copies the gradient.
inline at::Tensor empty_gradient(const at::Tensor& x) {
  return x.is_contiguous(channels_last_format(x.dim()))
             ? at::empty_strided(x.sizes(), x.strides(), at::kFloat)
             : empty_map(x.sizes());
}

/// Room for a result that a kernel works out value by value from an `incoming` gradient. That is
/// the gradient itself if nothing else can read it, as writing to new memory costs a read as well.
inline at::Tensor map_in_place_of(const at::Tensor& incoming) {
  const bool is_unshared = incoming.use_count() == 1 && incoming.storage().use_count() == 1;
  return is_unshared && incoming.is_contiguous(channels_last_format(incoming.dim()))
             ? incoming
             : empty_map(incoming.sizes());
}

inline bool absent_or_sized(const at::Tensor& x, at::IntArrayRef sizes) {
  return !x.defined() || (fast_kernels_take(x) && x.sizes() == sizes);
}

/// For the start of a backward pass that autograd cannot see into.
inline void refuse_second_derivative(const char* layer) {
  TORCH_CHECK(!at::GradMode::is_enabled(), "the fast ", layer,
              " has no second derivative; call set_fast_kernels(false)");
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
