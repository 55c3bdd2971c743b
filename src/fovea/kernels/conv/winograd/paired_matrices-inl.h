// The matrices of F(m, 3) for an odd m, in the form of those of winograd_matrices-inl.h. They
// interpolate at infinity and at pairs of points, p and -p, which share most of their arithmetic.

/// A polynomial's coefficients, from the constant on.
template <size_t Size>
using Polynomial = std::array<double, Size>;

/// The product of (t - p^2) over all points but the one at `left_out`.
template <size_t Pairs>
constexpr Polynomial<Pairs + 1> with_squares_as_roots(const std::array<double, Pairs>& points,
                                                      size_t left_out) {
  Polynomial<Pairs + 1> product = {1};
  for (size_t pair = 0; pair < Pairs; ++pair) {
    for (size_t power = Pairs + 1; pair != left_out && power-- > 0;) {
      product[power] =
          (power > 0 ? product[power - 1] : 0) - points[pair] * points[pair] * product[power];
    }
  }
  return product;
}

/// The constants of one pair of points.
template <size_t Pairs>
struct PointPair {
  constexpr PointPair() = default;
  constexpr PointPair(const std::array<double, Pairs>& points, size_t pair)
      : others(with_squares_as_roots(points, pair)) {
    const double point = points[pair];
    double divisor = 2 * point;
    for (size_t other = 0; other < Pairs; ++other) {
      divisor *= other == pair ? 1 : point * point - points[other] * points[other];
    }
    for (size_t power = 1; power < powers.size(); ++power) {
      powers[power] = powers[power - 1] * point;
    }
    taps = {1 / divisor, point / divisor, point * point / divisor};
  }

  Polynomial<Pairs + 1> others = {};  ///< In t^2. It is zero at all other points.
  Polynomial<2 * Pairs> powers = {1};
  Polynomial<3> taps = {};  ///< The row of G for p.
};

/// `Sixteenths` are the points. Such numbers keep every entry of A and B exact in float32.
template <int... Sixteenths>
struct PairedWinograd : TileSizes<2 * sizeof...(Sixteenths) - 1> {
  static constexpr size_t kPairs = sizeof...(Sixteenths);
  static constexpr size_t kLast = 2 * kPairs;  ///< The place of infinity.
  static constexpr std::array<double, kPairs> kAt = {Sixteenths / 16.0 ...};
  static constexpr Polynomial<kPairs + 1> kAllRoots = with_squares_as_roots(kAt, kPairs);
  static constexpr std::array<PointPair<kPairs>, kPairs> kPair = [] {
    std::array<PointPair<kPairs>, kPairs> pairs;
    for (size_t pair = 0; pair < kPairs; ++pair) {
      pairs[pair] = {kAt, pair};
    }
    return pairs;
  }();

  /// x[0], x[2] and so on times the coefficients of a polynomial whose highest is 1.
  template <size_t Degree>
  static HWY_INLINE Vector weigh_every_second(const Polynomial<kPairs + 1>& by, const Vector* x) {
    Vector sum = x[2 * Degree];
    FOVEA_UNROLL(4)
    for (size_t power = 0; power < Degree; ++power) {
      sum = mul_add(by[power], x[2 * power], sum);
    }
    return sum;
  }

  static HWY_INLINE Column<kLast + 1> bt(const Column<kLast + 1>& x) {
    Column<kLast + 1> result;
    FOVEA_UNROLL(4)
    for (size_t pair = 0; pair < kPairs; ++pair) {
      const Vector even = weigh_every_second<kPairs - 1>(kPair[pair].others, &x[0]);
      const Vector odd = weigh_every_second<kPairs - 1>(kPair[pair].others, &x[1]);
      result[2 * pair] = mul_add(kAt[pair], even, odd);
      result[2 * pair + 1] = mul_add(-kAt[pair], even, odd);
    }
    result[kLast] = weigh_every_second<kPairs>(kAllRoots, &x[0]);
    return result;
  }

  static HWY_INLINE Column<kLast - 1> at(const Column<kLast + 1>& m) {
    Column<kLast - 1> result;
    FOVEA_UNROLL(4)
    for (size_t pair = 0; pair < kPairs; ++pair) {
      const Column<2> by_parity = {m[2 * pair] + m[2 * pair + 1], m[2 * pair] - m[2 * pair + 1]};
      FOVEA_UNROLL(7)
      for (size_t row = 0; row < result.size(); ++row) {
        const Vector power = splat(kPair[pair].powers[row]);
        result[row] = pair == 0 ? power * by_parity[row % 2]
                                : mul_add(power, by_parity[row % 2], result[row]);
      }
    }
    result.back() = result.back() + m[kLast];
    return result;
  }

  static HWY_INLINE Column<kLast + 1> a(const Column<kLast - 1>& x) {
    Column<kLast + 1> result;
    FOVEA_UNROLL(4)
    for (size_t pair = 0; pair < kPairs; ++pair) {
      Column<2> by_parity = {x[0], x[1]};
      FOVEA_UNROLL(5)
      for (size_t row = 2; row < x.size(); ++row) {
        by_parity[row % 2] = mul_add(kPair[pair].powers[row - row % 2], x[row], by_parity[row % 2]);
      }
      result[2 * pair] = mul_add(kAt[pair], by_parity[1], by_parity[0]);
      result[2 * pair + 1] = mul_add(-kAt[pair], by_parity[1], by_parity[0]);
    }
    result[kLast] = x.back();
    return result;
  }

  static HWY_INLINE Column<kLast + 1> g(const Column<3>& w) {
    Column<kLast + 1> result;
    FOVEA_UNROLL(4)
    for (size_t pair = 0; pair < kPairs; ++pair) {
      const Polynomial<3>& taps = kPair[pair].taps;
      const Vector ends = mul_add(kPair[pair].powers[2], w[2], w[0]);
      const Vector middle = splat(taps[1]) * w[1];
      result[2 * pair] = mul_add(taps[0], ends, middle);
      result[2 * pair + 1] = mul_add(-taps[0], ends, middle);
    }
    result[kLast] = w[2];
    return result;
  }

  static HWY_INLINE Column<3> gt(const Column<kLast + 1>& u) {
    Column<3> result = {splat(0), splat(0), u[kLast]};
    FOVEA_UNROLL(4)
    for (size_t pair = 0; pair < kPairs; ++pair) {
      const Polynomial<3>& taps = kPair[pair].taps;
      const Vector difference = u[2 * pair] - u[2 * pair + 1];
      result = {mul_add(taps[0], difference, result[0]),
                mul_add(taps[1], u[2 * pair] + u[2 * pair + 1], result[1]),
                mul_add(taps[2], difference, result[2])};
    }
    return result;
  }
};

// These points come within 5 % of the least expected rounding error that any such pairs give.
using Winograd5 = PairedWinograd<5, 14, 28>;
using Winograd7 = PairedWinograd<4, 10, 18, 36>;
