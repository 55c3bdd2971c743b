#pragma once

#include <ATen/core/Tensor.h>

#include <string>

#include "fovea/base/scoped_value.h"
#include "fovea/kernels/arithmetic.h"

namespace fovea::nn {

/// With false (`--kernels reference`), every layer runs through ATen. The default is true.
void set_fast_kernels(bool enabled);

/// False after set_fast_kernels(false), and in a build without Highway.
bool fast_kernels();

/// While one lives, it is as after set_fast_kernels(false), on this thread alone.
class ReferenceKernels : ScopedValue<bool> {
 public:
  ReferenceKernels();
};

/// Whether our own kernels may take `x`: they are on, it is a non-empty float32 tensor on the CPU,
/// autocast is off, and nothing traces or transforms it.
bool fast_kernels_take(const at::Tensor& x);

/// While one lives, the fast kernels' products on this thread use `arithmetic`. A backward pass
/// keeps that of its forward pass.
class ArithmeticGuard : ScopedValue<kernels::Arithmetic> {
 public:
  explicit ArithmeticGuard(kernels::Arithmetic arithmetic);
};

/// Float32 outside any guard.
kernels::Arithmetic current_arithmetic();

/// Whether the fast kernels are on, and are faster with 16-bit products on this processor.
bool gains_from_int16();

/// What the fast kernels run on, such as "AVX2" or "AVX-512", or "none" if they are off.
std::string instruction_set();

}  // namespace fovea::nn
