#include "fovea/kernels/conv/steps.h"

#include <span>

#include "fovea/kernels/conv/convolution.h"
#include "fovea/kernels/conv/lookahead.h"
#include "fovea/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fovea/kernels/conv/winograd/steps.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace fovea::kernels::HWY_NAMESPACE {
namespace conv {
#include "fovea/kernels/conv/vectors-inl.h"
// The steps are written with those vectors.
#include "fovea/kernels/conv/winograd/steps-inl.h"
}  // namespace conv

void add_large_tile_steps(ConvSteps& steps);               // In steps_large_tiles.cpp.
void add_largest_tile_steps(ConvSteps& steps);             // In steps_largest_tile.cpp.
void add_strided_steps(ConvSteps& steps);                  // In steps_strided.cpp.
ConvSteps with_rounded_products(const ConvSteps& floats);  // In rounded_steps.cpp.

ConvSteps assemble_conv_steps() {
  ConvSteps steps = {};
  conv::fill_basic_steps(steps);
  add_large_tile_steps(steps);
  add_largest_tile_steps(steps);
  add_strided_steps(steps);
  return steps;
}

const ConvSteps* target_conv_steps(Arithmetic arithmetic) {
  static const ConvSteps floats = assemble_conv_steps();
  static const ConvSteps rounded = with_rounded_products(floats);
  return arithmetic == Arithmetic::int16 ? &rounded : &floats;
}
}  // namespace fovea::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fovea::kernels {

HWY_EXPORT(target_conv_steps);
const ConvSteps& conv_steps(Arithmetic arithmetic) {
  return *FOVEA_DISPATCH(target_conv_steps)(arithmetic);
}

}  // namespace fovea::kernels
#endif
