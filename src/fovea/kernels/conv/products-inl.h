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

/// `Rows` rows of one panel of c.
template <int Rows, bool Transposed>
HWY_NOINLINE void multiply_block(const Product& product, const float* a, const float* b, float* c) {
  Vector sums[Rows][2];
  FOVEA_UNROLL(12)
  for (int row = 0; row < Rows; ++row) {
    sums[row][0] = sums[row][1] = splat(0);
  }
  if constexpr (Transposed) {
    FOVEA_UNROLL(4)
    for (int64_t step = 0; step < product.depth; ++step) {
      add_outer_product<Rows, 1>(a + step * kPanel, b + step * kPanel, sums);
    }
  } else {
    int64_t left = product.depth;
    for (; left >= kPanel; left -= kPanel, a += product.a.panel_stride, b += kPanel * kPanel) {
      FOVEA_UNROLL(4)
      for (int64_t step = 0; step < kPanel; ++step) {
        add_outer_product<Rows, kPanel>(a + step, b + step * kPanel, sums);
      }
    }
    FOVEA_UNROLL(1)
    for (int64_t step = 0; step < left; ++step) {
      add_outer_product<Rows, kPanel>(a + step, b + step * kPanel, sums);
    }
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
HWY_INLINE void multiply_rows(int64_t rows, const Product& product, const float* a, const float* b,
                              float* c) {
  if (rows == Rows) {
    multiply_block<Rows, Transposed>(product, a, b, c);
  } else if constexpr (Rows > 1) {
    multiply_rows<Transposed, Rows - 1>(rows, product, a, b, c);
  }
}

/// The last blocks share what is left evenly, as a block of few rows waits for its own results.
HWY_INLINE int64_t next_block_rows(int64_t left) {
  if (left > 3 * kBlockRows) {
    return kBlockRows;
  }
  return left > 2 * kBlockRows ? (left + 2) / 3 : left > kBlockRows ? (left + 1) / 2 : left;
}

/// Spreads a product's share of the lookahead over its blocks.
class Fetcher {
 public:
  HWY_INLINE Fetcher(Lookahead* lookahead, int64_t blocks)
      : lookahead_(lookahead),
        lines_(lookahead != nullptr ? parts_of(lookahead->lines_per_product(), blocks) : 0) {}

  HWY_INLINE void fetch_some() const {
    if (lines_ > 0) {
      lookahead_->fetch(lines_);
    }
  }

 private:
  Lookahead* lookahead_;
  int64_t lines_;
};

inline void multiply(const Product& product) {
  const int64_t panels = parts_of(product.columns, kPanel);
  const Fetcher fetcher(product.lookahead, panels * parts_of(product.rows, kBlockRows));
  for (int64_t panel = 0; panel < panels; ++panel) {
    const float* b = product.b.data + panel * product.b.panel_stride;
    float* c = product.c.data + panel * product.c.panel_stride;
    for (int64_t row = 0; row < product.rows;) {
      const int64_t rows = next_block_rows(product.rows - row);
      fetcher.fetch_some();
      multiply_rows<false>(rows, product, product.a.data + row * kPanel, b, c + row * kPanel);
      row += rows;
    }
  }
}

inline void multiply_transposed(const Product& product) {
  const int64_t panels = parts_of(product.columns, kPanel);
  const Fetcher fetcher(product.lookahead,
                        panels * parts_of(product.rows, kPanel) * parts_of(kPanel, kBlockRows));
  for (int64_t panel = 0; panel < panels; ++panel) {
    const float* b = product.b.data + panel * product.b.panel_stride;
    float* c = product.c.data + panel * product.c.panel_stride;
    for (int64_t row = 0; row < product.rows;) {
      const int64_t lane = row % kPanel;
      const int64_t rows = next_block_rows(std::min(product.rows - row, kPanel - lane));
      const float* a = product.a.data + row / kPanel * product.a.panel_stride + lane;
      fetcher.fetch_some();
      multiply_rows<true>(rows, product, a, b, c + row * kPanel);
      row += rows;
    }
  }
}
