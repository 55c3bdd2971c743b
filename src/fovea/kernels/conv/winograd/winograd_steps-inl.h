// The functions of WinogradSteps, for the matrices F. Vectors run along channels.

template <size_t Count, bool Unrolled, typename Body>
HWY_INLINE void repeat(const Body& body) {
  if constexpr (Unrolled) {
    FOVEA_UNROLL(9)
    for (size_t index = 0; index < Count; ++index) {
      body(index);
    }
  } else {
    FOVEA_UNROLL(1)
    for (size_t index = 0; index < Count; ++index) {
      body(index);
    }
  }
}

/// Multiplies the square read(row, column) by a matrix from the left and by its transpose from the
/// right. Calls write(row, column, value) row by row.
template <size_t In, size_t Out, Column<Out> (*Matrix)(const Column<In>&), typename Read,
          typename Write>
HWY_INLINE void transform_square(const Read& read, const Write& write) {
  // Unrolled beyond the registers, the code spills to places that straddle cache lines.
  constexpr bool kUnrolled = In * Out <= kRegisters * 3 / 4;
  Column<In> half[Out];
  repeat<In, kUnrolled>([&](size_t column) FOVEA_STEP {
    Column<In> values;
    repeat<In, true>([&](size_t row) FOVEA_STEP { values[row] = read(row, column); });
    const Column<Out> result = Matrix(values);
    repeat<Out, true>([&](size_t row) FOVEA_STEP { half[row][column] = result[row]; });
  });
  repeat<Out, kUnrolled>([&](size_t row) FOVEA_STEP {
    const Column<Out> result = Matrix(half[row]);
    repeat<Out, true>([&](size_t column) FOVEA_STEP { write(row, column, result[column]); });
  });
}

/// Points at each pixel under the window, or at zeros outside the image.
template <size_t Side>
HWY_INLINE void locate_pixels(const ImageSource& source, const float* image,
                              const WindowCursor& cursor, const float* (&pixels)[Side][Side]) {
  const Range rows = cursor.rows();
  const Range columns = cursor.columns();
  const int64_t corner = cursor.corner();
  for (int64_t row = 0; row < int64_t{Side}; ++row) {
    for (int64_t column = 0; column < int64_t{Side}; ++column) {
      const int64_t pixel = corner + row * cursor.window.width + column;
      pixels[row][column] =
          rows.holds(row) && columns.holds(column) ? image + pixel * source.channels : source.zeros;
    }
  }
}

/// Writes one vector to each plane in turn.
struct PlaneWriter {
  mutable float* next;
  int64_t plane_stride;

  HWY_INLINE void operator()(size_t, size_t, Vector value) const {
    store(value, next);
    next += plane_stride;
  }
};

/// Reads one vector from each plane in turn. transform_square() asks column by column, so it sees
/// the transposed square, and writes the transposed result.
struct TransposingPlaneReader {
  mutable const float* next;
  int64_t plane_stride;

  HWY_INLINE Vector operator()(size_t, size_t) const {
    const Vector value = load(next);
    next += plane_stride;
    return value;
  }
};

template <typename F, bool Masked>
void spread_patches_as(const ImageSource& source, const Window& window, Range tiles, Range channels,
                       Planes planes) {
  static constexpr Range kOwn = {F::kBorder, F::kBorder + F::kStep};  // Of the patch.
  const int64_t to_next = window.stride * source.channels;
  WindowCursor cursor(window, tiles.begin);
  for (int64_t tile = tiles.begin; tile < tiles.end; ++tile, cursor.advance()) {
    const float* pixels[F::kPatch][F::kPatch];
    const float* gates[F::kPatch][F::kPatch];
    locate_pixels(source, source.data, cursor, pixels);
    if constexpr (Masked) {
      locate_pixels(source, source.relu_result, cursor, gates);
    }
    float* row_start = planes.data + (tile - tiles.begin) * kPanel;
    const auto spread = [&](auto lanes, int64_t channel, int64_t offset) FOVEA_STEP {
      Vector sum = splat(0);
      const auto read = [&](int64_t row, int64_t column) FOVEA_STEP {
        Vector value = read_and_fetch(lanes, pixels[row][column] + channel, to_next);
        if constexpr (Masked) {
          value =
              where_positive(read_and_fetch(lanes, gates[row][column] + channel, to_next), value);
        }
        if (kOwn.holds(row) && kOwn.holds(column)) {
          sum = sum + value;
        }
        return value;
      };
      transform_square<F::kPatch, F::kPoints, F::bt>(
          read, PlaneWriter{row_start + offset, planes.plane_stride});
      if (source.tile_sums != nullptr) {
        lanes.write(sum, source.tile_sums + tile * source.channels + channel);
      }
    };
    for_vectors<false>(channels, planes.panel_stride, spread);
  }
}

template <typename F, bool MayMask>
void spread_patches(const ImageSource& source, const Window& window, Range tiles, Range channels,
                    const Planes& planes) {
  if (source.relu_result != nullptr) {
    spread_patches_as<F, MayMask>(source, window, tiles, channels, planes);
  } else {
    spread_patches_as<F, false>(source, window, tiles, channels, planes);
  }
}

template <typename F>
void spread_tiles(const ImageSource& source, const Window& window, Range tiles, Range channels,
                  const Planes& planes) {
  WindowCursor cursor(window, tiles.begin);
  const int64_t to_next = window.stride * source.channels;
  for (int64_t index = 0; index < tiles.size(); ++index, cursor.advance()) {
    const float* pixels[F::kTile][F::kTile];
    locate_pixels(source, source.data, cursor, pixels);
    const auto spread = [&](auto lanes, int64_t channel, int64_t offset) FOVEA_STEP {
      transform_square<F::kTile, F::kPoints, F::a>(
          [&](size_t row, size_t column)
              FOVEA_STEP { return read_and_fetch(lanes, pixels[row][column] + channel, to_next); },
          PlaneWriter{planes.data + index * kPanel + offset, planes.plane_stride});
    };
    for_vectors(channels, planes.panel_stride, spread);
  }
}

template <typename F>
void gather_tiles(const Planes& planes, const Window& window, Range tiles, Range channels,
                  const ImageTarget& target) {
  WindowCursor cursor(window, tiles.begin);
  const int64_t pixel_stride = target.channels;
  const int64_t row_stride = window.width * pixel_stride;
  for (int64_t index = 0; index < tiles.size(); ++index, cursor.advance()) {
    const int64_t corner = cursor.corner() * pixel_stride;
    const int64_t rows = cursor.rows().end;
    const int64_t columns = cursor.columns().end;
    const auto gather = [&](auto lanes, int64_t channel, int64_t offset) FOVEA_STEP {
      const Finisher finisher(target, lanes, cursor.sample, channel);
      transform_square<F::kPoints, F::kTile, F::at>(
          TransposingPlaneReader{planes.data + index * kPanel + offset, planes.plane_stride},
          [&](int64_t column, int64_t row, Vector sum) FOVEA_STEP {
            if (row < rows && column < columns) {
              finisher.write(sum, corner + row * row_stride + column * pixel_stride,
                             F::kTile * pixel_stride);
            }
          });
    };
    for_vectors<false>(channels, planes.panel_stride, gather);
  }
}

template <typename F>
void spread_weights(const float* weight, const WeightBlock& block, const Planes& planes) {
  alignas(64) float taps[9][kLineFloats * kPanel];
  for (int64_t panel = 0; panel < parts_of(block.outputs.size(), kPanel); ++panel) {
    const Range outputs = block.outputs.piece(panel, kPanel);
    float* next = planes.data + panel * planes.panel_stride;
    for (int64_t line = 0; line < parts_of(block.inputs.size(), kLineFloats); ++line) {
      const Range inputs = block.inputs.piece(line, kLineFloats);
      const float* first = weight + outputs.begin * 9 * block.in + inputs.begin;
      for (int64_t tap = 0; tap < 9; ++tap) {
        transpose_into_panel(first + tap * block.in, 9 * block.in, outputs.size(), inputs.size(),
                             taps[tap]);
      }
      for (int64_t offset = 0; offset < inputs.size() * kPanel; offset += kLanes, next += kLanes) {
        transform_square<3, F::kWeightPoints, F::g>(
            [&](size_t row, size_t column)
                FOVEA_STEP { return load(taps[row * 3 + column] + offset); },
            PlaneWriter{next, planes.plane_stride});
      }
    }
  }
}

template <typename F>
void spread_turned_weights(const float* weight, const WeightBlock& block, const Planes& planes) {
  const int64_t in = block.in;
  for (int64_t index = 0; index < block.outputs.size(); ++index) {
    const float* taps = weight + (block.outputs.begin + index) * 9 * in;
    const auto spread = [&](auto lanes, int64_t channel, int64_t offset) FOVEA_STEP {
      transform_square<3, F::kWeightPoints, F::g>(
          [&](int64_t row, int64_t column)
              FOVEA_STEP { return lanes.read(taps + (8 - row * 3 - column) * in + channel); },
          PlaneWriter{planes.data + index * kPanel + offset, planes.plane_stride});
    };
    for_vectors(block.inputs, planes.panel_stride, spread);
  }
}

template <typename F>
void gather_turned_weights(const Planes& planes, const WeightBlock& block, float scale,
                           bool accumulate, float* weight_grad) {
  const int64_t in = block.in;
  for (int64_t index = 0; index < block.outputs.size(); ++index) {
    float* taps = weight_grad + (block.outputs.begin + index) * 9 * in;
    const auto gather = [&](auto lanes, int64_t channel, int64_t offset) FOVEA_STEP {
      transform_square<F::kWeightPoints, 3, F::gt>(
          TransposingPlaneReader{planes.data + index * kPanel + offset, planes.plane_stride},
          [&](int64_t column, int64_t row, Vector sum) FOVEA_STEP {
            float* tap = taps + (8 - row * 3 - column) * in + channel;
            lanes.write(mul_add(scale, sum, accumulate ? lanes.read(tap) : splat(0)), tap);
          });
    };
    for_vectors<false>(block.inputs, planes.panel_stride, gather);
  }
}

template <typename F, bool Forward = true, bool Backward = true>
constexpr WinogradSteps winograd_steps() {
  WinogradSteps steps = {F::kTile, F::kPatch, F::kStep, F::kBorder, F::kPoints, F::kWeightPoints};
  steps.spread_patches = spread_patches<F, Backward>;
  steps.gather_tiles = gather_tiles<F>;
  if constexpr (Forward) {
    steps.spread_weights = spread_weights<F>;
  }
  if constexpr (Backward) {
    steps.spread_tiles = spread_tiles<F>;
    steps.spread_turned_weights = spread_turned_weights<F>;
    steps.gather_turned_weights = gather_turned_weights<F>;
  }
  return steps;
}
