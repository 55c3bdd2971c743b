// Activations and their gradients on one vector. For kernel files only.
#if defined(FOVEA_KERNELS_ACTIVATION_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEA_KERNELS_ACTIVATION_INL_H
#undef FOVEA_KERNELS_ACTIVATION_INL_H
#else
#define FOVEA_KERNELS_ACTIVATION_INL_H
#endif

#include <hwy/highway.h>

#include <numbers>

#include "fovea/kernels/activation.h"
#include "fovea/kernels/channels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fovea::kernels::HWY_NAMESPACE {

/// For powers from -120 to 120. Highway's Exp() takes twice as long, for a range of no use here.
HWY_INLINE Channels two_to_the(Channels power) {
  const ChannelTag d;
  // Adding this rounds to a whole number, and leaves its exponent field in the lowest bits.
  const Channels shifter = hn::Set(d, 0x1.8p23F + 127);
  const Channels shifted = hn::Add(power, shifter);
  const Channels rest = hn::Sub(power, hn::Sub(shifted, shifter));
  // The Taylor series, ln(2)^k / k!, is within 2e-7 for a rest of at most one half.
  Channels series = hn::Set(d, 1.540353039e-4F);
  for (const float term : {1.333355815e-3F, 9.618129108e-3F, 5.550410866e-2F, 2.402265070e-1F,
                           6.931471806e-1F, 1.0F}) {
    series = hn::MulAdd(series, rest, hn::Set(d, term));
  }
  const auto bits = hn::BitCast(hn::RebindToUnsigned<ChannelTag>(), shifted);
  return hn::Mul(series, hn::BitCast(d, hn::ShiftLeft<23>(bits)));
}

/// 1 / (1 + exp(-z))
HWY_INLINE Channels logistic(Channels z) {
  const ChannelTag d;
  const Channels power = hn::Clamp(hn::Mul(z, hn::Set(d, -std::numbers::log2e_v<float>)),
                                   hn::Set(d, -120), hn::Set(d, 120));
  return hn::Div(hn::Set(d, 1), hn::Add(two_to_the(power), hn::Set(d, 1)));
}

/// A NaN passes through, so that the trainer sees it.
HWY_INLINE Channels activated(Activation activation, Channels z) {
  if (activation == Activation::relu) {
    return hn::IfThenZeroElse(hn::Lt(z, hn::Zero(ChannelTag())), z);
  }
  if (activation == Activation::leaky_relu) {
    return hn::IfNegativeThenElse(z, hn::Mul(z, hn::Set(ChannelTag(), kLeakySlope)), z);
  }
  return activation == Activation::silu ? hn::Mul(z, logistic(z)) : z;
}

HWY_INLINE Channels before_activation(Activation activation, Channels z, Channels dy) {
  if (activation == Activation::relu) {
    return hn::IfThenZeroElse(hn::Le(z, hn::Zero(ChannelTag())), dy);
  }
  if (activation == Activation::leaky_relu) {
    return hn::IfThenElse(hn::Le(z, hn::Zero(ChannelTag())),
                          hn::Mul(dy, hn::Set(ChannelTag(), kLeakySlope)), dy);
  }
  if (activation == Activation::none) {
    return dy;
  }
  const Channels s = logistic(z);
  return hn::Mul(dy, hn::MulAdd(hn::NegMulAdd(z, s, z), s, s));
}

}  // namespace fovea::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
