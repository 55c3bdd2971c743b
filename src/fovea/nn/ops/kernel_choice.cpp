#include "fovea/nn/ops/kernel_choice.h"

#include <ATen/TensorSubclassLikeUtils.h>

#include <atomic>

#include "fovea/kernels/instruction_set.h"

namespace fovea::nn {
namespace {

std::atomic<bool> fast_kernels_wanted = true;
thread_local bool reference_wanted = false;
thread_local kernels::Arithmetic arithmetic_wanted = kernels::Arithmetic::float32;

bool cpu_autocast_is_on() {
  return !c10::impl::tls_is_dispatch_key_excluded(c10::DispatchKey::AutocastCPU);
}

}  // namespace

void set_fast_kernels(bool enabled) { fast_kernels_wanted = enabled; }

bool fast_kernels() { return kernels::kBuilt && fast_kernels_wanted && !reference_wanted; }

ReferenceKernels::ReferenceKernels() : ScopedValue(reference_wanted, true) {}

bool fast_kernels_take(const at::Tensor& x) {
  return fast_kernels() && x.is_cpu() && x.scalar_type() == at::kFloat &&
         !at::isTensorSubclassLike(x) && x.numel() > 0 && !cpu_autocast_is_on() &&
         !x._fw_grad(0).defined();
}

ArithmeticGuard::ArithmeticGuard(kernels::Arithmetic arithmetic)
    : ScopedValue(arithmetic_wanted, arithmetic) {}

kernels::Arithmetic current_arithmetic() { return arithmetic_wanted; }

bool gains_from_int16() {
  if constexpr (kernels::kBuilt) {
    return fast_kernels() && kernels::gains_from_int16();
  }
  return false;
}

std::string instruction_set() {
  if constexpr (kernels::kBuilt) {
    if (fast_kernels()) {
      return kernels::instruction_set();
    }
  }
  return "none";
}

}  // namespace fovea::nn
