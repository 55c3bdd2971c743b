// Matrix products on panels. Each element is summed in the order of depth, whatever the blocking.

// Two accumulators for each row. The other registers hold a row of b and the values of a.
constexpr int kBlockRows = kRegisters == 32 ? 12 : 6;

template <int Rows, int64_t RowStride>
HWY_INLINE void add_outer_product(const float* a, const float* b, Vector (&sums)[Rows][2]) {
  const Vector left = load(b);
  const Vector right = load(b + kLanes);
  FOVEA_UNROLL(12)
  for (int row = 0; row < Rows; ++row) {
    const Vector value = splat(a[row * RowStride]);
    sums[row][0] = mul_add(value, left, sums[row][0]);
    sums[row][1] = mul_add(value, right, sums[row][1]);
  }
}

/// Steps of depth between two fetches: about a hundred cycles.
constexpr int64_t kStretch = std::min<int64_t>(96 / kBlockRows, kPanel);

/// Spreads a product's share of each lookahead evenly over its work. A burst of fetches would
/// stall the product until most of them have arrived.
class Fetcher {
 public:
  HWY_INLINE Fetcher(const Product& product, int64_t blocks, int64_t steps)
      : lookaheads_(product.lookaheads) {
    const int64_t stretches = std::max<int64_t>(blocks * parts_of(steps, kStretch), 1);
    for (size_t index = 0; index < lines_.size(); ++index) {
      if (lookaheads_[index] != nullptr) {
        lines_[index] = parts_of(lookaheads_[index]->lines_per_product(), stretches);
      }
    }
  }

  HWY_INLINE void fetch_some() const {
    for (size_t index = 0; index < lines_.size(); ++index) {
      if (lines_[index] > 0) {
        lookaheads_[index]->fetch(lines_[index]);
      }
    }
  }

 private:
  std::array<Lookahead*, 2> lookaheads_;
  std::array<int64_t, 2> lines_ = {};
};

/// `Rows` rows of one panel of c.
template <int Rows, bool Transposed>
HWY_NOINLINE void multiply_block(const Product& product, const Fetcher& fetcher, const float* a,
                                 const float* b, float* c) {
  constexpr int64_t kRowStride = Transposed ? 1 : kPanel;
  constexpr int64_t kStepStride = Transposed ? kPanel : 1;
  Vector sums[Rows][2];
  FOVEA_UNROLL(12)
  for (int row = 0; row < Rows; ++row) {
    sums[row][0] = sums[row][1] = splat(0);
  }
  const auto add_steps = [&](int64_t count) FOVEA_STEP {
    FOVEA_UNROLL(4)
    for (int64_t step = 0; step < count; ++step, a += kStepStride, b += kPanel) {
      add_outer_product<Rows, kRowStride>(a, b, sums);
    }
  };
  const int64_t depth = product.depth;
  const int64_t to_next_panel = product.a.panel_stride - kPanel;
  int64_t done = 0;
  while (done + kStretch <= depth) {
    fetcher.fetch_some();
    add_steps(kStretch);
    done += kStretch;
    a += !Transposed && done % kPanel == 0 ? to_next_panel : 0;
  }
  if (done < depth) {
    fetcher.fetch_some();
  }
  FOVEA_UNROLL(1)
  for (; done < depth; ++done) {
    add_steps(1);
  }
  if (product.accumulate) {
    FOVEA_UNROLL(12)
    for (int row = 0; row < Rows; ++row) {
      sums[row][0] = sums[row][0] + load(c + row * kPanel);
      sums[row][1] = sums[row][1] + load(c + row * kPanel + kLanes);
    }
  }
  FOVEA_UNROLL(12)
  for (int row = 0; row < Rows; ++row) {
    store(sums[row][0], c + row * kPanel);
    store(sums[row][1], c + row * kPanel + kLanes);
  }
}

/// Calls body(rows) with `rows` as a constant.
template <int Rows = kBlockRows, typename Body>
HWY_INLINE void with_constant_rows(int64_t rows, const Body& body) {
  if (rows == Rows) {
    body(std::integral_constant<int, Rows>());
  } else if constexpr (Rows > 1) {
    with_constant_rows<Rows - 1>(rows, body);
  }
}

/// The last blocks share what is left evenly, as a block of few rows waits for its own results.
HWY_INLINE int64_t next_block_rows(int64_t left) {
  if (left > 3 * kBlockRows) {
    return kBlockRows;
  }
  return left > 2 * kBlockRows ? (left + 2) / 3 : left > kBlockRows ? (left + 1) / 2 : left;
}

template <bool Transposed>
HWY_INLINE int64_t block_count(const Product& product) {
  return parts_of(product.columns, kPanel) *
         (Transposed ? parts_of(product.rows, kPanel) * parts_of(kPanel, kBlockRows)
                     : parts_of(product.rows, kBlockRows));
}

/// Calls block(rows, first row, panel of b, block of c) for each block of c. Transposed, a block
/// stays within one panel of a.
template <bool Transposed, typename Block>
HWY_INLINE void for_blocks(const Product& product, const Block& block) {
  for (int64_t panel = 0; panel < parts_of(product.columns, kPanel); ++panel) {
    const float* b = product.b.data + panel * product.b.panel_stride;
    float* c = product.c.data + panel * product.c.panel_stride;
    for (int64_t row = 0; row < product.rows;) {
      const int64_t left = product.rows - row;
      const int64_t rows =
          next_block_rows(Transposed ? std::min(left, kPanel - row % kPanel) : left);
      with_constant_rows(
          rows, [&](auto constant) FOVEA_STEP { block(constant, row, b, c + row * kPanel); });
      row += rows;
    }
  }
}

template <bool Transposed>
void multiply_floats(const Product& product) {
  const Fetcher fetcher(product, block_count<Transposed>(product), product.depth);
  for_blocks<Transposed>(product, [&](auto rows, int64_t row, const float* b, float* c) FOVEA_STEP {
    const int64_t first =
        Transposed ? row / kPanel * product.a.panel_stride + row % kPanel : row * kPanel;
    multiply_block<rows, Transposed>(product, fetcher, product.a.data + first, b, c);
  });
}

inline Panels unrounded(const Panels& from, int64_t, int64_t, const Panels&) { return from; }

/// Repeats sum = step(factor, sum) on as many sums as a block has, and gives the operations done.
template <typename Step>
HWY_INLINE int64_t repeat_in_registers(int64_t rounds, float* values, const Step& step) {
  constexpr int kChains = 2 * kBlockRows;
  const Vector factor = load(values);
  Vector sums[kChains];
  for (int chain = 0; chain < kChains; ++chain) {
    sums[chain] = splat(static_cast<float>(chain));
  }
  for (int64_t round = 0; round < rounds; ++round) {
    FOVEA_UNROLL(24)
    for (Vector& sum : sums) {
      sum = step(factor, sum);
    }
  }
  for (const Vector& sum : sums) {
    store(load(values) + sum, values);
  }
  return 2 * rounds * kChains * kLanes;
}

inline int64_t multiply_in_registers(int64_t rounds, float* values) {
  return repeat_in_registers(rounds, values, [](Vector factor, Vector sum) FOVEA_STEP {
    return mul_add(factor, sum, sum);
  });
}
