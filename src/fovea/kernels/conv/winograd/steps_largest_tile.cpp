#include <span>

#include "fovea/kernels/conv/lookahead.h"
#include "fovea/kernels/conv/steps.h"
#include "fovea/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fovea/kernels/conv/winograd/steps_largest_tile.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace fovea::kernels::HWY_NAMESPACE {
namespace conv {
#include "fovea/kernels/conv/vectors-inl.h"
// The steps are written with those vectors.
#include "fovea/kernels/conv/winograd/steps-inl.h"
}  // namespace conv

void add_largest_tile_steps(ConvSteps& steps) { conv::fill_largest_tile_steps(steps); }
}  // namespace fovea::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
