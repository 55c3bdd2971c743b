// For kernel files only.
#if defined(FOVEA_KERNELS_DEPTHWISE_HELD_AFFINE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEA_KERNELS_DEPTHWISE_HELD_AFFINE_INL_H
#undef FOVEA_KERNELS_DEPTHWISE_HELD_AFFINE_INL_H
#else
#define FOVEA_KERNELS_DEPTHWISE_HELD_AFFINE_INL_H
#endif

#include <hwy/highway.h>

#include "fovea/kernels/activation-inl.h"
#include "fovea/kernels/norm/norm_rows.h"

HWY_BEFORE_NAMESPACE();
namespace fovea::kernels::HWY_NAMESPACE {

template <bool Whole>
HWY_INLINE Channels load_or_zeros(const ChannelRun<Whole>& run, const float* values) {
  return values == nullptr ? hn::Zero(ChannelTag()) : run.load(values);
}

/// One vector of a norm that a SiLU follows, in registers. Without a scale, both are left out.
struct HeldAffine {
  template <bool Whole>
  HWY_INLINE HeldAffine(const ChannelRun<Whole>& run, const ChannelAffine& affine)
      : mean(load_or_zeros(run, affine.mean)),
        scale(load_or_zeros(run, affine.scale)),
        bias(load_or_zeros(run, affine.bias)),
        present(affine.scale != nullptr) {}

  HWY_INLINE Channels centred(Channels x) const { return hn::Sub(x, mean); }
  HWY_INLINE Channels scaled(Channels centred) const { return hn::MulAdd(centred, scale, bias); }
  HWY_INLINE Channels applied(Channels x) const {
    return present ? activated(Activation::silu, scaled(centred(x))) : x;
  }

  Channels mean;
  Channels scale;
  Channels bias;
  bool present;
};

}  // namespace fovea::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
