// Include this first in a kernel file, before <hwy/foreach_target.h>. Such a file looks like this:
//
//   #include "fovea/kernels/dispatch.h"
//   #undef HWY_TARGET_INCLUDE
//   #define HWY_TARGET_INCLUDE "fovea/kernels/scale.cpp"
//   #include <hwy/foreach_target.h>
//   #include <hwy/highway.h>
//
//   HWY_BEFORE_NAMESPACE();
//   namespace fovea::kernels::HWY_NAMESPACE { void scale(float* x, int64_t count) { ... } }
//   HWY_AFTER_NAMESPACE();
//
//   #if HWY_ONCE
//   namespace fovea::kernels {
//   HWY_EXPORT(scale);
//   void scale_values(float* x, int64_t count) { FOVEA_DISPATCH(scale)(x, count); }
//   }
//   #endif
//
// The body of an OpenMP region does not inherit the instruction set, so it should only call a
// HWY_NOINLINE function, or go through run_tasks() of threads.h.
#pragma once

// One target for each vector width: AVX-512, AVX2 and SSE2 on x86-64, and NEON on Arm. All of them
// have a width that is known at compile time.
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE2 | HWY_NEON_WITHOUT_AES | HWY_NEON | HWY_EMU128 | HWY_SCALAR))

#include "fovea/kernels/instruction_set.h"

/// The version of a function, exported with HWY_EXPORT, for instruction_set().
#define FOVEA_DISPATCH(function) \
  (::fovea::kernels::choose_instruction_set(), HWY_DYNAMIC_DISPATCH(function))
