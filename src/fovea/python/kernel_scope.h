#pragma once

#include <ATen/SavedTensorHooks.h>

#include "fovea/nn/ops/conv/volume_function.h"
#include "fovea/nn/ops/conv/weight_cache.h"
#include "fovea/nn/ops/kernel_choice.h"

namespace fovea::python {

using Optional = std::optional<at::Tensor>;

inline at::Tensor or_undefined(const Optional& tensor) { return tensor.value_or(at::Tensor()); }

/// For a layer whose call was put off. That call was outside autocast and the hooks on saved
/// tensors, and the module may have entered either since.
class KernelScope {
 public:
  explicit KernelScope(bool mixed)
      : arithmetic_(mixed ? kernels::Arithmetic::int16 : kernels::Arithmetic::float32) {
    at::SavedTensorDefaultHooks::set_tls_state({});
  }
  KernelScope(const KernelScope&) = delete;
  KernelScope& operator=(const KernelScope&) = delete;
  ~KernelScope() { at::SavedTensorDefaultHooks::set_tls_state(hooks_); }

 private:
  at::impl::SavedTensorDefaultHooksTLS hooks_ = at::SavedTensorDefaultHooks::get_tls_state();
  c10::impl::ExcludeDispatchKeyGuard no_autocast_{c10::autocast_dispatch_keyset};
  nn::ArithmeticGuard arithmetic_;
  nn::UnversionedWeights unversioned_;
};

}  // namespace fovea::python
