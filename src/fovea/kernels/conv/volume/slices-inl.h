// The steps that combine the slices of a volume, pixel by pixel.

constexpr int64_t kSliceFloatsAhead = 256;

template <typename Lanes>
HWY_INLINE Vector read_slice(Lanes lanes, const SliceView& slice, int64_t pixel, int64_t channel) {
  return read_and_fetch(lanes, slice.data + pixel * slice.pitch + channel, kSliceFloatsAhead);
}

template <typename Lanes>
HWY_INLINE void write_slice(Lanes lanes, Vector value, const SliceView& slice, int64_t pixel,
                            int64_t channel) {
  lanes.write(value, slice.data + pixel * slice.pitch + channel, slice.streams);
}

/// Calls body(lanes, pixel, channel, bias) for each vector.
template <typename Body>
HWY_INLINE void for_slice_vectors(const SliceMix& mix, const Body& body) {
  for (int64_t pixel = mix.pixels.begin; pixel < mix.pixels.end; ++pixel) {
    for_vectors<false>({0, mix.channels}, 0, [&](auto lanes, int64_t channel, int64_t) FOVEA_STEP {
      body(lanes, pixel, channel, mix.bias != nullptr ? lanes.read(mix.bias + channel) : splat(0));
    });
  }
}

inline void add_slices(const SliceMix& given, int64_t count) {
  const SliceMix mix = given;  // A copy, which no store can change.
  for_slice_vectors(mix, [&](auto lanes, int64_t pixel, int64_t channel, Vector sum) FOVEA_STEP {
    FOVEA_UNROLL(1)
    for (const SliceView& slice : std::span(mix.from.data(), count)) {
      sum = sum + read_slice(lanes, slice, pixel, channel);
    }
    write_slice(lanes, sum, mix.to[0], pixel, channel);
  });
}

template <size_t In, size_t Out, Column<Out> (*Matrix)(const Column<In>&)>
void mix_slices(const SliceMix& given) {
  const SliceMix mix = given;
  for_slice_vectors(mix, [&](auto lanes, int64_t pixel, int64_t channel, Vector bias) FOVEA_STEP {
    Column<In> values;
    FOVEA_UNROLL(8)
    for (size_t slice = 0; slice < In; ++slice) {
      values[slice] = read_slice(lanes, mix.from[slice], pixel, channel);
    }
    const Column<Out> result = Matrix(values);
    FOVEA_UNROLL(8)
    for (size_t slice = 0; slice < Out; ++slice) {
      write_slice(lanes, result[slice] + bias, mix.to[slice], pixel, channel);
    }
  });
}

template <typename F>
constexpr DepthSteps depth_steps() {
  return {.tile = F::kTile,
          .bt = mix_slices<F::kPatch, F::kPoints, F::bt>,
          .at = mix_slices<F::kPoints, F::kTile, F::at>,
          .a = mix_slices<F::kTile, F::kPoints, F::a>,
          .g = mix_slices<3, F::kPoints, F::g>,
          .gt = mix_slices<F::kPoints, 3, F::gt>};
}
