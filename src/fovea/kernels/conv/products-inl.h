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
  HWY_INLINE Fetcher(const Product& product, int64_t blocks) : lookaheads_(product.lookaheads) {
    const int64_t stretches = std::max<int64_t>(blocks * parts_of(product.depth, kStretch), 1);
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

template <bool Transposed, int Rows = kBlockRows>
HWY_INLINE void multiply_rows(int64_t rows, const Product& product, const Fetcher& fetcher,
                              const float* a, const float* b, float* c) {
  if (rows == Rows) {
    multiply_block<Rows, Transposed>(product, fetcher, a, b, c);
  } else if constexpr (Rows > 1) {
    multiply_rows<Transposed, Rows - 1>(rows, product, fetcher, a, b, c);
  }
}

/// The last blocks share what is left evenly, as a block of few rows waits for its own results.
HWY_INLINE int64_t next_block_rows(int64_t left) {
  if (left > 3 * kBlockRows) {
    return kBlockRows;
  }
  return left > 2 * kBlockRows ? (left + 2) / 3 : left > kBlockRows ? (left + 1) / 2 : left;
}

inline void multiply(const Product& product) {
  const int64_t panels = parts_of(product.columns, kPanel);
  const Fetcher fetcher(product, panels * parts_of(product.rows, kBlockRows));
  for (int64_t panel = 0; panel < panels; ++panel) {
    const float* b = product.b.data + panel * product.b.panel_stride;
    float* c = product.c.data + panel * product.c.panel_stride;
    for (int64_t row = 0; row < product.rows;) {
      const int64_t rows = next_block_rows(product.rows - row);
      multiply_rows<false>(rows, product, fetcher, product.a.data + row * kPanel, b,
                           c + row * kPanel);
      row += rows;
    }
  }
}

inline void multiply_transposed(const Product& product) {
  const int64_t panels = parts_of(product.columns, kPanel);
  const Fetcher fetcher(product,
                        panels * parts_of(product.rows, kPanel) * parts_of(kPanel, kBlockRows));
  for (int64_t panel = 0; panel < panels; ++panel) {
    const float* b = product.b.data + panel * product.b.panel_stride;
    float* c = product.c.data + panel * product.c.panel_stride;
    for (int64_t row = 0; row < product.rows;) {
      const int64_t lane = row % kPanel;
      const int64_t rows = next_block_rows(std::min(product.rows - row, kPanel - lane));
      const float* a = product.a.data + row / kPanel * product.a.panel_stride + lane;
      multiply_rows<true>(rows, product, fetcher, a, b, c + row * kPanel);
      row += rows;
    }
  }
}

inline Panels unrounded(const Panels& from, int64_t, int64_t, const Panels&) { return from; }

inline int64_t multiply_in_registers(int64_t rounds, float* values) {
  constexpr int kChains = 2 * kBlockRows;
  const Vector factor = load(values);
  Vector sums[kChains];
  for (int chain = 0; chain < kChains; ++chain) {
    sums[chain] = splat(static_cast<float>(chain));
  }
  for (int64_t round = 0; round < rounds; ++round) {
    FOVEA_UNROLL(24)
    for (Vector& sum : sums) {
      sum = mul_add(factor, sum, sum);
    }
  }
  for (const Vector& sum : sums) {
    store(load(values) + sum, values);
  }
  return 2 * rounds * kChains * kLanes;
}
