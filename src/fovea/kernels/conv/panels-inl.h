// Moving values between images, weights and panels.

constexpr int64_t kPanel = 2 * kLanes;

/// Reads a vector, and fetches the one `ahead` of it into the innermost cache. Lookaheads bring
/// pixels only as far as the second, and the planes push many of them out of that again.
template <typename Lanes>
HWY_INLINE Vector read_and_fetch(Lanes lanes, const float* from, int64_t ahead) {
  __builtin_prefetch(from + ahead);
  return lanes.read(from);
}

/// Access to a vector that lies wholly inside a row of channels.
struct AllLanes {
  HWY_INLINE Vector read(const float* from) const { return load(from); }
  HWY_INLINE void write(Vector value, float* to) const { store(value, to); }
  HWY_INLINE void write(Vector value, float* to, bool streams) const {
    kLanes == kLineFloats&& streams ? stream(value, to) : store(value, to);
  }
};

/// Access to a vector that reaches past the last channel.
struct FirstLanes {
  int64_t count;
  HWY_INLINE Vector read(const float* from) const { return load_first(from, count); }
  HWY_INLINE void write(Vector value, float* to, bool = false) const {
    store_first(value, to, count);
  }
};

/// Calls body(lanes, channel, offset) for each vector that holds some of `channels`, where
/// `offset` leads from the start of a row to that vector. The right operand of a product needs
/// `WholePanels`, as leftovers in its unused lanes could be denormal, and so slow.
template <bool WholePanels = true, typename Body>
HWY_INLINE void for_vectors(Range channels, int64_t panel_stride, const Body& body) {
  const uint64_t vectors =
      WholePanels ? 2 * parts_of(channels.size(), kPanel) : parts_of(channels.size(), kLanes);
  for (uint64_t index = 0; index < vectors; ++index) {
    const int64_t channel = channels.begin + index * kLanes;
    const int64_t offset = index / 2 * panel_stride + index % 2 * kLanes;
    if (HWY_LIKELY(channel + kLanes <= channels.end)) {
      body(AllLanes{}, channel, offset);
    } else {
      body(FirstLanes{std::max<int64_t>(channels.end - channel, 0)}, channel, offset);
    }
  }
}

HWY_INLINE void transpose_into_panel(const float* from, int64_t stride, int64_t rows,
                                     int64_t columns, float* panel) {
  const int64_t whole = rows == kPanel ? columns / 4 * 4 : 0;
  for (int64_t row = 0; row < kPanel; row += 4) {
    for (int64_t column = 0; column < whole; column += 4) {
      transpose_4x4(from + row * stride + column, stride, panel + column * kPanel + row, kPanel);
    }
  }
  for (int64_t column = whole; column < columns; ++column) {
    for (int64_t row = 0; row < kPanel; ++row) {
      panel[column * kPanel + row] = row < rows ? from[row * stride + column] : 0;
    }
  }
}

/// The epilogue for one vector of channels of one sample.
template <typename Lanes>
class Finisher {
 public:
  HWY_INLINE Finisher(const ImageTarget& target, Lanes lanes, int64_t sample, int64_t channel)
      : lanes_(lanes),
        data_(target.data + channel),
        residual_(target.epilogue.residual ? target.epilogue.residual + channel : nullptr),
        relu_(target.epilogue.relu),
        streams_(target.streams),
        scale_(splat(target.epilogue.scale)),
        shift_(target.epilogue.bias ? lanes.read(target.epilogue.bias + channel) : splat(0)) {
    if (target.epilogue.sample_bias != nullptr) {
      shift_ =
          shift_ + lanes.read(target.epilogue.sample_bias + sample * target.channels + channel);
    }
    shift_ = shift_ * scale_;
  }

  /// `pixel` is the offset of the pixel's first channel, and `ahead` leads to one that is next.
  HWY_INLINE void write(Vector sum, int64_t pixel, int64_t ahead = 0) const {
    Vector value = mul_add(sum, scale_, shift_);
    if (residual_ != nullptr) {
      value = value + read_and_fetch(lanes_, residual_ + pixel, ahead);
    }
    lanes_.write(relu_ ? where_positive(value, value) : value, data_ + pixel, streams_);
  }

 private:
  Lanes lanes_;
  float* data_;
  const float* residual_;
  bool relu_;
  bool streams_;
  Vector scale_;
  Vector shift_;
};
