// The products of products-inl.h on the 16-bit operands of rounding-inl.h. A run's sum is an exact
// integer. The runs are scaled back and added in order, in float32.

/// `Rows` rows of one panel of c.
template <int Rows, bool Transposed, bool Vnni>
HWY_NOINLINE void multiply_rounded_block(const Product& product, const Fetcher& fetcher,
                                         const float* a, const float* a_scales, const float* b,
                                         float* c) {
  constexpr int64_t kRowStride = Transposed ? 1 : kRunPairs;
  constexpr int64_t kStepStride = Transposed ? kPanel : 1;
  const int64_t run_stride = Transposed ? (kRunPairs + 1) * kPanel : product.a.panel_stride;
  bool accumulate = product.accumulate;
  for (int64_t left = parts_of(product.depth, 2); left > 0; left -= kRunPairs) {
    Vector sums[Rows][2];
    FOVEA_UNROLL(12)
    for (int row = 0; row < Rows; ++row) {
      sums[row][0] = sums[row][1] = splat(0);
    }
    const float* a_pairs = a;
    const float* b_pairs = b + kPanel;
    const auto add_steps = [&](int64_t count) FOVEA_STEP {
      FOVEA_UNROLL(4)
      for (int64_t step = 0; step < count; ++step, a_pairs += kStepStride, b_pairs += kPanel) {
        const Vector first = load(b_pairs);
        const Vector second = load(b_pairs + kLanes);
        FOVEA_UNROLL(12)
        for (int row = 0; row < Rows; ++row) {
          const Vector pair = splat_bits(a_pairs + row * kRowStride);
          sums[row][0] = add_pair_products<Vnni>(pair, first, sums[row][0]);
          sums[row][1] = add_pair_products<Vnni>(pair, second, sums[row][1]);
        }
      }
    };
    int64_t steps = std::min(left, kRunPairs);
    FOVEA_UNROLL(1)
    for (; steps >= kStretch; steps -= kStretch) {
      fetcher.fetch_some();
      add_steps(kStretch);
    }
    if (steps > 0) {
      fetcher.fetch_some();
    }
    FOVEA_UNROLL(1)
    for (; steps > 0; --steps) {
      add_steps(1);
    }
    const auto write = [&](auto adds) FOVEA_STEP {
      const Vector b_scales[2] = {load(b), load(b + kLanes)};
      FOVEA_UNROLL(12)
      for (int row = 0; row < Rows; ++row) {
        const Vector a_scale = splat(a_scales[row]);
        FOVEA_UNROLL(2)
        for (int half = 0; half < 2; ++half) {
          float* to = c + row * kPanel + half * kLanes;
          const Vector sum = integers_as_floats(sums[row][half]) * b_scales[half];
          store(adds ? mul_add(sum, a_scale, load(to)) : sum * a_scale, to);
        }
      }
    };
    accumulate ? write(std::true_type()) : write(std::false_type());
    accumulate = true;
    a += run_stride;
    a_scales += run_stride;
    b += (kRunPairs + 1) * kPanel;
  }
}

/// For an operand that comes in float32.
inline float* operand_room(size_t operand, int64_t floats) {
  thread_local std::array<ScratchBuffer, 2> rooms;
  return rooms[operand].take(floats);
}

inline Panels as_rounded_columns(const Panels& operand, int64_t depth, int64_t columns,
                                 size_t number) {
  if (operand.form != Panels::Form::floats) {
    return operand;
  }
  const int64_t stride = rounded_column_rows(depth) * kPanel;
  return round_all_columns(operand, depth, columns,
                           {operand_room(number, parts_of(columns, kPanel) * stride), stride});
}

inline Panels as_rounded_rows(const Panels& operand, int64_t rows, int64_t depth) {
  if (operand.form != Panels::Form::floats) {
    return operand;
  }
  const RoundedRowsLayout layout(rows, depth);
  return round_all_rows(operand, rows, depth, layout.at(operand_room(0, layout.floats)));
}

template <bool Transposed, bool Vnni>
void multiply_rounded(const Product& given) {
  const bool both_floats =
      given.a.form == Panels::Form::floats && given.b.form == Panels::Form::floats;
  if (given.depth == 0 || given.rows == 0 || (both_floats && given.depth < kShallowestRounded)) {
    multiply_floats<Transposed>(given);
    return;
  }
  Product product = given;
  product.a = Transposed ? as_rounded_columns(given.a, given.depth, given.rows, 0)
                         : as_rounded_rows(given.a, given.rows, given.depth);
  product.b = as_rounded_columns(given.b, given.depth, given.columns, 1);
  const Fetcher fetcher(product, block_count<Transposed>(product), parts_of(product.depth, 2));
  for_blocks<Transposed>(product, [&](auto rows, int64_t row, const float* b, float* c) FOVEA_STEP {
    const Panels& a = product.a;
    const float* scales =
        Transposed ? a.data + row / kPanel * a.panel_stride + row % kPanel : a.row_scales + row;
    multiply_rounded_block<rows, Transposed, Vnni>(
        product, fetcher, Transposed ? scales + kPanel : a.data + row * kRunPairs, scales, b, c);
  });
}

template <bool Vnni>
int64_t multiply_pairs_in_registers(int64_t rounds, float* values) {
  return 2 * repeat_in_registers(rounds, values, [](Vector factor, Vector sum) FOVEA_STEP {
           return add_pair_products<Vnni>(factor, sum, sum);
         });
}

/// With `Vnni`, for a processor that multiplies and adds pairs in one instruction.
template <bool Vnni>
void use_rounded_products(ConvSteps& steps) {
  steps.arithmetic = Arithmetic::int16;
  steps.multiply = multiply_rounded<false, Vnni>;
  steps.multiply_transposed = multiply_rounded<true, Vnni>;
  steps.round_rows = round_rows;
  steps.round_columns = round_columns;
  steps.round_block = round_block;
  steps.multiply_in_registers = multiply_pairs_in_registers<Vnni>;
}
