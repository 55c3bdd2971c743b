#include <bit>
#include <type_traits>

#include "fovea/kernels/conv/lookahead.h"
#include "fovea/kernels/conv/steps.h"
#include "fovea/kernels/conv/workspace.h"
#include "fovea/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fovea/kernels/conv/rounded/rounded_steps.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace fovea::kernels::HWY_NAMESPACE {
namespace conv {
// clang-format off: each of these builds on those before it.
#include "fovea/kernels/conv/vectors-inl.h"
#include "fovea/kernels/conv/panels-inl.h"
#include "fovea/kernels/conv/products-inl.h"
#include "fovea/kernels/conv/rounded/pairs-inl.h"
#include "fovea/kernels/conv/rounded/rounding-inl.h"
#include "fovea/kernels/conv/rounded/rounded_products-inl.h"
// clang-format on
}  // namespace conv

ConvSteps with_rounded_products(const ConvSteps& floats) {
  ConvSteps steps = floats;
  steps.in_float32 = &floats;
  conv::use_rounded_products<false>(steps);
#if HWY_TARGET == HWY_AVX3
  if (__builtin_cpu_supports("avx512vnni")) {
    conv::use_rounded_products<true>(steps);
  }
#endif
  return steps;
}
}  // namespace fovea::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
