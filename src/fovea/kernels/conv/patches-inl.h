// The steps of the direct convolution: from pixels to the rows of a matrix, and back.

/// For channels in whole vectors, where each vector of a patch comes from one pixel.
inline void pack_whole_vectors(const float* image, int64_t channels, WindowCursor cursor,
                               int64_t count, Range columns, const Panels& panels) {
  struct Origin {
    int64_t row, column, from, to;
  };
  Origin origins[kMostPatchColumns / kLanes];
  const Window& window = cursor.window;
  int64_t vectors = 0;
  for_vectors(columns, panels.panel_stride, [&](auto, int64_t column, int64_t offset) FOVEA_STEP {
    const int64_t tap = column / channels;
    const int64_t row = tap / window.columns;  // Past the window in a last, half-filled panel.
    const int64_t pixel = row * window.width + tap % window.columns;
    origins[vectors++] = {row, tap % window.columns, pixel * channels + column % channels, offset};
  });
  const bool all_on_window = origins[vectors - 1].row < window.rows;
  for (int64_t index = 0; index < count; ++index, cursor.advance()) {
    const Range rows = cursor.rows();
    const Range across = cursor.columns();
    const int64_t corner = cursor.corner() * channels;
    float* to = panels.data + index * kPanel;
    if (all_on_window && rows.size() == window.rows && across.size() == window.columns) {
      for (const Origin& origin : std::span(origins, vectors)) {
        store(load(image + (corner + origin.from)), to + origin.to);
      }
      continue;
    }
    for (const Origin& origin : std::span(origins, vectors)) {
      const bool inside = rows.holds(origin.row) && across.holds(origin.column);
      store(inside ? load(image + (corner + origin.from)) : splat(0), to + origin.to);
    }
  }
}

HWY_INLINE void copy_floats(const float* from, int64_t count, float* to) {
  if (count < kLanes) {
    store_first(load_first(from, count), to, count);
    return;
  }
  FOVEA_UNROLL(1)
  for (int64_t offset = 0; offset < count - kLanes; offset += kLanes) {
    store(load(from + offset), to + offset);
    __asm__("");  // Keeps this short loop from becoming a call of memcpy.
  }
  store(load(from + count - kLanes), to + count - kLanes);
}

/// Some columns of the patch at the cursor, as a plain row. Each row of the window is one run.
HWY_INLINE void copy_patch(const float* image, int64_t channels, const WindowCursor& cursor,
                           Range columns, float* to) {
  const Window& window = cursor.window;
  const Range rows = cursor.rows();
  const Range across = cursor.columns();
  const int64_t corner = cursor.corner();
  if (rows.size() < window.rows || across.size() < window.columns) {
    std::fill_n(to, columns.size(), 0.F);
  } else if (const int64_t run = window.columns * channels; columns.size() == window.rows * run) {
    const int64_t row_stride = window.width * channels;
    for (int64_t row = 0; row < rows.end; ++row) {
      copy_floats(image + corner * channels + row * row_stride, run, to + row * run);
    }
    return;
  }
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const int64_t start = row * window.columns * channels;
    const Range run =
        Range{start + across.begin * channels, start + across.end * channels}.within(columns);
    if (run.size() > 0) {
      copy_floats(image + ((corner + row * window.width) * channels + run.begin - start),
                  run.size(), to + (run.begin - columns.begin));
    }
  }
}

/// For any patches. It takes several at a time, since a load has to wait for recent stores that it
/// straddles.
inline void pack_through_rows(const float* image, int64_t channels, WindowCursor cursor,
                              int64_t positions, Range columns, const Panels& panels) {
  constexpr int64_t kRows = 8;
  alignas(64) float rows[kRows][kMostPatchColumns];
  const int64_t panel_count = parts_of(columns.size(), kPanel);
  for (int64_t row = 0; row < std::min(kRows, positions); ++row) {
    std::fill(rows[row] + columns.size(), rows[row] + panel_count * kPanel, 0.F);
  }
  for (int64_t first = 0; first < positions; first += kRows) {
    const int64_t count = std::min(kRows, positions - first);
    for (int64_t row = 0; row < count; ++row, cursor.advance()) {
      copy_patch(image, channels, cursor, columns, rows[row]);
    }
    for (int64_t panel = 0; panel < panel_count; ++panel) {
      float* to = panels.data + panel * panels.panel_stride + first * kPanel;
      for (int64_t row = 0; row < count; ++row, to += kPanel) {
        store(load(rows[row] + panel * kPanel), to);
        store(load(rows[row] + panel * kPanel + kLanes), to + kLanes);
      }
    }
  }
}

/// For patches side by side that lie wholly on the image, with window rows of a vector or more.
/// Each vector of such a patch is the end of one window row and the start of the next.
inline void pack_inner_patches(const float* corner, int64_t channels, const Window& window,
                               int64_t count, Range columns, const Panels& panels) {
  const int64_t run = window.columns * channels;
  const int64_t to_next_row = window.width * channels - run;
  const int64_t step = window.stride * channels;
  int64_t row = columns.begin / run;
  for_vectors(
      columns, panels.panel_stride, [&](auto lanes, int64_t column, int64_t offset) FOVEA_STEP {
        row += row + 1 < window.rows && column >= (row + 1) * run ? 1 : 0;
        const int64_t in_this_row = std::clamp<int64_t>((row + 1) * run - column, 0, kLanes);
        const int64_t jump = row + 1 < window.rows ? to_next_row : 0;
        const float* from = corner + row * to_next_row + column;
        float* to = panels.data + offset;
        for (int64_t index = 0; index < count; ++index, from += step, to += kPanel) {
          store(first_then_rest(in_this_row, lanes.read(from), lanes.read(from + jump)), to);
        }
      });
}

/// How many patches from the cursor on lie wholly on the image, up to the end of its row.
HWY_INLINE int64_t inner_patches(const WindowCursor& cursor) {
  const Window& window = cursor.window;
  if (cursor.rows().size() < window.rows || cursor.columns().size() < window.columns) {
    return 0;
  }
  const int64_t fitting = (window.width - window.columns - cursor.left()) / window.stride + 1;
  return std::min(fitting, window.across - cursor.column);
}

inline void pack_patches(const float* image, int64_t channels, const Window& window,
                         Range positions, Range columns, const Panels& panels) {
  WindowCursor cursor(window, positions.begin);
  if (channels % kLanes == 0) {
    pack_whole_vectors(image, channels, cursor, positions.size(), columns, panels);
    return;
  }
  if (window.columns * channels < kLanes) {
    pack_through_rows(image, channels, cursor, positions.size(), columns, panels);
    return;
  }
  for (int64_t done = 0; done < positions.size(); cursor.advance()) {
    const Panels rest = panels.from(kPanel, done, 0);
    const int64_t inner = std::min(inner_patches(cursor), positions.size() - done);
    if (inner > 0) {
      pack_inner_patches(image + cursor.corner() * channels, channels, window, inner, columns,
                         rest);
      cursor.column += inner - 1;
    } else {
      pack_through_rows(image, channels, cursor, 1, columns, rest);
    }
    done += std::max<int64_t>(inner, 1);
  }
}

inline void unpack_pixels(const Panels& panels, const Window& window, Range positions,
                          Range channels, const ImageTarget& target) {
  const int64_t pixel_stride = window.stride * target.channels;
  constexpr int64_t kRun = 8;
  WindowCursor cursor(window, positions.begin);
  for (int64_t first = 0; first < positions.size();) {
    const int64_t count = std::min({kRun, positions.size() - first, window.across - cursor.column});
    const int64_t corner = cursor.corner() * target.channels;
    const auto unpack = [&](auto lanes, int64_t channel, int64_t offset) FOVEA_STEP {
      const Finisher finisher(target, lanes, cursor.sample, channel);
      const float* from = panels.data + first * kPanel + offset;
      for (int64_t index = 0; index < count; ++index) {
        finisher.write(load(from + index * kPanel), corner + index * pixel_stride);
      }
    };
    for_vectors<false>(channels, panels.panel_stride, unpack);
    first += count;
    cursor.column += count - 1;
    cursor.advance();
  }
}
