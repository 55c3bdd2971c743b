// Walks along the channels of a pixel, one vector at a time. For kernel files only.
#if defined(FOVEA_KERNELS_CHANNELS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FOVEA_KERNELS_CHANNELS_INL_H
#undef FOVEA_KERNELS_CHANNELS_INL_H
#else
#define FOVEA_KERNELS_CHANNELS_INL_H
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace fovea::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using ChannelTag = hn::ScalableTag<float>;
using Channels = hn::Vec<ChannelTag>;

/// One vector's place among the channels. Pointers are to a pixel's first channel.
template <bool Whole>
struct ChannelRun {
  using ByteTag = hn::Rebind<uint8_t, ChannelTag>;
  using IntTag = hn::RebindToSigned<ChannelTag>;

  int64_t first;
  size_t count;

  template <typename Tag = ChannelTag>
  HWY_INLINE hn::Vec<Tag> load(const hn::TFromD<Tag>* pixel) const {
    return Whole ? hn::LoadU(Tag(), pixel + first) : hn::LoadN(Tag(), pixel + first, count);
  }

  template <typename Tag = ChannelTag>
  HWY_INLINE void store(hn::Vec<Tag> values, hn::TFromD<Tag>* pixel) const {
    if constexpr (Whole) {
      hn::StoreU(values, Tag(), pixel + first);
    } else {
      hn::StoreN(values, Tag(), pixel + first, count);
    }
  }

  HWY_INLINE void store(Channels values, float* pixel, bool streams) const {
    if (Whole && sizeof(Channels) == 64 && streams) {
      hn::Stream(values, ChannelTag(), pixel + first);
    } else {
      store(values, pixel);
    }
  }

  HWY_INLINE hn::Vec<IntTag> load_bytes(const uint8_t* pixel) const {
    return hn::PromoteTo(IntTag(), load<ByteTag>(pixel));
  }

  HWY_INLINE void store_bytes(hn::Vec<IntTag> values, uint8_t* pixel) const {
    store<ByteTag>(hn::DemoteTo(ByteTag(), values), pixel);
  }
};

/// Calls body(run) for each ChannelRun. Only the last can be partial.
template <typename Body>
HWY_INLINE void for_channel_runs(int64_t channels, const Body& body) {
  const auto lanes = static_cast<int64_t>(hn::Lanes(ChannelTag()));
  int64_t first = 0;
  for (; first + lanes <= channels; first += lanes) {
    body(ChannelRun<true>{first, static_cast<size_t>(lanes)});
  }
  if (first < channels) {
    body(ChannelRun<false>{first, static_cast<size_t>(channels - first)});
  }
}

}  // namespace fovea::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
