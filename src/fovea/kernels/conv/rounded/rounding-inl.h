// Operands of 16-bit products. Each run of kRoundedDepth values along the summed axis is scaled to
// a Euclidean length just below 2^15 and rounded, so by Cauchy and Schwarz no 32-bit sum overflows.
// Two neighbours along that axis share the place of one float.
//
//   rounded_rows:    for each run, [rows, kRunPairs], with the scales in `row_scales`
//   rounded_columns: in each panel and for each run, a row of scales and then kRunPairs rows

constexpr int64_t kRunPairs = kRoundedDepth / 2;

struct RunScales {
  /// A value that is not finite makes its run's `back` so, and with that every sum of the run.
  HWY_INLINE explicit RunScales(Vector squares) {
    constexpr float kLength = 32700;
    // More than a run's squares can lose by underflow.
    constexpr float kLeastSquares = 1e-36F;
    const Vector length = square_root(squares + splat(kLeastSquares));
    to_integers = splat(kLength) / length;
    // Runs of zeros are common, and the product of two tiny scales would be denormal, and so slow.
    back = where_positive(squares, length * splat(1 / kLength));
  }

  /// Adding 1.5 * 2^23 leaves the nearest integer in the low bits.
  static HWY_INLINE Vector rounded(Vector values, Vector factor) {
    return mul_add(values, factor, splat(12582912.F));
  }

  Vector to_integers;
  Vector back;
};

/// Lane i is the sum of all lanes of row(first + i).
template <int64_t Count = kLanes, typename Row>
HWY_INLINE Vector add_across(const Row& row, int64_t first) {
  if constexpr (Count == 1) {
    return row(first);
  } else {
    return add_neighbours(add_across<Count / 2>(row, first),
                          add_across<Count / 2>(row, first + Count / 2));
  }
}

/// One run of each row. `Depth` is 0 where only `depth` is known.
template <int64_t Depth>
HWY_NOINLINE void round_run_of_rows(const Panels from, int64_t rows, int64_t depth,
                                    const Panels to) {
  const int64_t panels = parts_of(Depth > 0 ? Depth : depth, kPanel);
  const auto read = [&](int64_t row, int64_t panel, int64_t half) FOVEA_STEP {
    const float* values = from.data + panel * from.panel_stride + row * kPanel + half * kLanes;
    const int64_t left = depth - panel * kPanel - half * kLanes;
    return Depth > 0 ? load(values) : load_first(values, std::clamp<int64_t>(left, 0, kLanes));
  };
  const auto squares_of = [&](int64_t row) FOVEA_STEP {
    Vector sum = splat(0);
    if (row < rows) {
      for (int64_t panel = 0; panel < panels; ++panel) {
        sum = mul_add(read(row, panel, 0), read(row, panel, 0), sum);
        sum = mul_add(read(row, panel, 1), read(row, panel, 1), sum);
      }
    }
    return sum;
  };
  // All scales of a stretch come first, as each waits long for its square root and division.
  constexpr int64_t kStretchRows = 48;
  alignas(64) float factors[kStretchRows];
  for (int64_t first = 0; first < rows; first += kStretchRows) {
    const int64_t end = std::min(rows, first + kStretchRows);
    FOVEA_UNROLL(1)
    for (int64_t row = first; row < end; row += kLanes) {
      const RunScales scales(add_across(squares_of, row));
      store(scales.to_integers, factors + (row - first));
      store(scales.back, to.row_scales + row);
    }
    for (int64_t row = first; row < end; ++row) {
      const Vector factor = splat(factors[row - first]);
      for (int64_t panel = 0; panel < panels; ++panel) {
        store(low_halves_in_order(RunScales::rounded(read(row, panel, 0), factor),
                                  RunScales::rounded(read(row, panel, 1), factor)),
              to.data + row * kRunPairs + panel * kLanes);
      }
    }
  }
}

inline Panels round_all_rows(const Panels& from, int64_t rows, int64_t depth, const Panels& room) {
  for (int64_t first = 0; first < depth; first += kRoundedDepth) {
    const int64_t run = std::min(kRoundedDepth, depth - first);
    const auto round = run == kRoundedDepth       ? round_run_of_rows<kRoundedDepth>
                       : run == kRoundedDepth / 2 ? round_run_of_rows<kRoundedDepth / 2>
                                                  : round_run_of_rows<0>;
    round(from.from(kPanel, 0, first), rows, run, room.from(kPanel, 0, first));
  }
  return room;
}

/// Of each column of one run of one panel.
HWY_INLINE std::array<RunScales, 2> column_scales(const float* from, int64_t depth) {
  constexpr int64_t kChains = 8;
  Vector squares[kChains];
  std::ranges::fill(squares, splat(0));
  const float* const end = from + depth * kPanel;
  for (; from + kChains * kLanes <= end; from += kChains * kLanes) {
    FOVEA_UNROLL(8)
    for (int64_t chain = 0; chain < kChains; ++chain) {
      const Vector values = load(from + chain * kLanes);
      squares[chain] = mul_add(values, values, squares[chain]);
    }
  }
  FOVEA_UNROLL(1)
  for (; from < end; from += kPanel) {
    squares[0] = mul_add(load(from), load(from), squares[0]);
    squares[1] = mul_add(load(from + kLanes), load(from + kLanes), squares[1]);
  }
  return {RunScales((squares[0] + squares[2]) + (squares[4] + squares[6])),
          RunScales((squares[1] + squares[3]) + (squares[5] + squares[7]))};
}

/// `to` may be `from`, or lie before it: no row is written before it has been read.
inline void round_run_of_columns(const float* from, int64_t depth, float* to) {
  const std::array<RunScales, 2> scales = column_scales(from, depth);
  const auto round_pair = [&](int64_t pair, bool has_second) FOVEA_STEP {
    FOVEA_UNROLL(2)
    for (int64_t half = 0; half < 2; ++half) {
      const float* first = from + 2 * pair * kPanel + half * kLanes;
      const Vector factor = scales[half].to_integers;
      const Vector second = has_second ? load(first + kPanel) : splat(0);
      store(low_halves_paired(RunScales::rounded(load(first), factor),
                              RunScales::rounded(second, factor)),
            to + (pair + 1) * kPanel + half * kLanes);
    }
  };
  FOVEA_UNROLL(2)
  for (int64_t pair = 0; pair < depth / 2; ++pair) {
    round_pair(pair, true);
  }
  if (depth % 2 == 1) {
    round_pair(depth / 2, false);
  }
  store(scales[0].back, to);
  store(scales[1].back, to + kLanes);
}

inline Panels round_all_columns(const Panels& from, int64_t depth, int64_t columns,
                                const Panels& room) {
  const Panels to = {room.data, room.panel_stride, Panels::Form::rounded_columns};
  for (int64_t column = 0; column < columns; column += kPanel) {
    for (int64_t first = 0; first < depth; first += kRoundedDepth) {
      round_run_of_columns(from.from(kPanel, first, column).data,
                           std::min(kRoundedDepth, depth - first),
                           to.from(kPanel, first, column).data);
    }
  }
  return to;
}

inline Panels round_rows(const Panels& from, int64_t rows, int64_t depth, const Panels& room) {
  return depth < kShallowestRounded ? from : round_all_rows(from, rows, depth, room);
}

inline Panels round_columns(const Panels& from, int64_t depth, int64_t columns,
                            const Panels& room) {
  return depth < kShallowestRounded ? from : round_all_columns(from, depth, columns, room);
}

inline void round_block(const Panels& from, int64_t rows, int64_t columns, const Panels& by_rows,
                        const Panels& by_columns) {
  if (by_rows.data != nullptr) {
    round_all_rows(from, rows, columns, by_rows);
  }
  if (by_columns.data != nullptr) {
    round_all_columns(from, rows, columns, by_columns);
  }
}
