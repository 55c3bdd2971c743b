// The matrices of F(m, 3), built as in Lavin and Gray, "Fast Algorithms for Convolutional Neural
// Networks" (2016), each as a function that multiplies one column by it.

template <size_t Size>
using Column = std::array<Vector, Size>;

HWY_INLINE Vector mul_add(float a, Vector b, Vector c) { return mul_add(splat(a), b, c); }

/// Along one axis. WinogradSteps says what they mean.
template <size_t Tile>
struct TileSizes {
  static constexpr size_t kTile = Tile;
  static constexpr size_t kPatch = Tile + 2;
  static constexpr size_t kStep = Tile;
  static constexpr size_t kBorder = 1;
  static constexpr size_t kPoints = Tile + 2;
  static constexpr size_t kWeightPoints = Tile + 2;
};

struct Winograd2 : TileSizes<2> {
  static HWY_INLINE Column<4> bt(const Column<4>& x) {
    return {x[0] - x[2], x[1] + x[2], x[2] - x[1], x[1] - x[3]};
  }

  static HWY_INLINE Column<2> at(const Column<4>& m) {
    return {m[0] + m[1] + m[2], m[1] - m[2] - m[3]};
  }

  static HWY_INLINE Column<4> a(const Column<2>& x) {
    return {x[0], x[0] + x[1], x[0] - x[1], splat(0) - x[1]};
  }

  static HWY_INLINE Column<4> g(const Column<3>& w) {
    const Vector ends = (w[0] + w[2]) * splat(0.5F);
    return {w[0], mul_add(0.5F, w[1], ends), mul_add(-0.5F, w[1], ends), w[2]};
  }

  static HWY_INLINE Column<3> gt(const Column<4>& u) {
    const Vector sum = u[1] + u[2];
    return {mul_add(0.5F, sum, u[0]), (u[1] - u[2]) * splat(0.5F), mul_add(0.5F, sum, u[3])};
  }
};

/// Interpolates at 0, p, -p, q, -q and infinity. These amplify rounding less than half as much as
/// the usual 1 and 2.
struct Winograd4 : TileSizes<4> {
  static constexpr float kP = 0.625F;
  static constexpr float kQ = 1.5F;
  static constexpr float kP2 = kP * kP;
  static constexpr float kQ2 = kQ * kQ;
  // The first column of G.
  static constexpr float kAtZero = 1 / (kP2 * kQ2);
  static constexpr float kAtP = 1 / (2 * kP2 * (kP2 - kQ2));
  static constexpr float kAtQ = 1 / (2 * kQ2 * (kQ2 - kP2));

  static HWY_INLINE Column<6> bt(const Column<6>& x) {
    const Vector even_p = mul_add(-kQ2, x[2], x[4]);
    const Vector odd_p = mul_add(-kQ2, x[1], x[3]);
    const Vector even_q = mul_add(-kP2, x[2], x[4]);
    const Vector odd_q = mul_add(-kP2, x[1], x[3]);
    return {mul_add(-kP2, mul_add(-kQ2, x[0], x[2]), even_p),
            mul_add(kP, odd_p, even_p),
            mul_add(-kP, odd_p, even_p),
            mul_add(kQ, odd_q, even_q),
            mul_add(-kQ, odd_q, even_q),
            mul_add(-kP2, odd_p, mul_add(-kQ2, x[3], x[5]))};
  }

  static HWY_INLINE Column<4> at(const Column<6>& m) {
    const Vector even_p = m[1] + m[2];
    const Vector odd_p = m[1] - m[2];
    const Vector even_q = m[3] + m[4];
    const Vector odd_q = m[3] - m[4];
    return {m[0] + even_p + even_q, mul_add(kQ, odd_q, splat(kP) * odd_p),
            mul_add(kQ2, even_q, splat(kP2) * even_p),
            mul_add(kQ2 * kQ, odd_q, mul_add(kP2 * kP, odd_p, m[5]))};
  }

  static HWY_INLINE Column<6> a(const Column<4>& x) {
    const Vector even_p = mul_add(kP2, x[2], x[0]);
    const Vector odd_p = mul_add(kP2, x[3], x[1]);
    const Vector even_q = mul_add(kQ2, x[2], x[0]);
    const Vector odd_q = mul_add(kQ2, x[3], x[1]);
    return {x[0],
            mul_add(kP, odd_p, even_p),
            mul_add(-kP, odd_p, even_p),
            mul_add(kQ, odd_q, even_q),
            mul_add(-kQ, odd_q, even_q),
            x[3]};
  }

  static HWY_INLINE Column<6> g(const Column<3>& w) {
    const Vector even_p = mul_add(kP2, w[2], w[0]) * splat(kAtP);
    const Vector even_q = mul_add(kQ2, w[2], w[0]) * splat(kAtQ);
    return {w[0] * splat(kAtZero),
            mul_add(kAtP * kP, w[1], even_p),
            mul_add(-kAtP * kP, w[1], even_p),
            mul_add(kAtQ * kQ, w[1], even_q),
            mul_add(-kAtQ * kQ, w[1], even_q),
            w[2]};
  }

  static HWY_INLINE Column<3> gt(const Column<6>& u) {
    const Vector even_p = (u[1] + u[2]) * splat(kAtP);
    const Vector even_q = (u[3] + u[4]) * splat(kAtQ);
    return {mul_add(kAtZero, u[0], even_p + even_q),
            mul_add(kAtQ * kQ, u[3] - u[4], (u[1] - u[2]) * splat(kAtP * kP)),
            mul_add(kQ2, even_q, mul_add(kP2, even_p, u[5]))};
  }
};

/// Interpolates at 0, 1, -1, 2, -2, 1/2, -1/2 and infinity.
struct Winograd6 : TileSizes<6> {
  static HWY_INLINE Column<8> bt(const Column<8>& x) {
    const Vector even1 = mul_add(-4.25F, x[4], x[2] + x[6]);
    const Vector odd1 = mul_add(-4.25F, x[3], x[1] + x[5]);
    const Vector even2 = mul_add(-1.25F, x[4], mul_add(0.25F, x[2], x[6]));
    const Vector odd2 = mul_add(-1.25F, x[3], mul_add(0.25F, x[1], x[5]));
    const Vector even_half = mul_add(-5, x[4], mul_add(4, x[2], x[6]));
    const Vector odd_half = mul_add(-5, x[3], mul_add(4, x[1], x[5]));
    return {mul_add(5.25F, x[4] - x[2], x[0] - x[6]),
            even1 + odd1,
            even1 - odd1,
            mul_add(2, odd2, even2),
            mul_add(-2, odd2, even2),
            mul_add(0.5F, odd_half, even_half),
            mul_add(-0.5F, odd_half, even_half),
            mul_add(5.25F, x[3] - x[5], x[7] - x[1])};
  }

  static HWY_INLINE Column<6> at(const Column<8>& m) {
    const Vector even1 = m[1] + m[2];
    const Vector odd1 = m[1] - m[2];
    const Vector even2 = m[3] + m[4];
    const Vector odd2 = m[3] - m[4];
    const Vector even_half = m[5] + m[6];
    const Vector odd_half = m[5] - m[6];
    return {m[0] + even1 + (even2 + even_half),
            mul_add(0.5F, odd_half, mul_add(2, odd2, odd1)),
            mul_add(0.25F, even_half, mul_add(4, even2, even1)),
            mul_add(0.125F, odd_half, mul_add(8, odd2, odd1)),
            mul_add(0.0625F, even_half, mul_add(16, even2, even1)),
            mul_add(0.03125F, odd_half, mul_add(32, odd2, odd1)) + m[7]};
  }

  static HWY_INLINE Column<8> a(const Column<6>& x) {
    const Vector even1 = x[0] + x[2] + x[4];
    const Vector odd1 = x[1] + x[3] + x[5];
    const Vector even2 = mul_add(16, x[4], mul_add(4, x[2], x[0]));
    const Vector odd2 = mul_add(16, x[5], mul_add(4, x[3], x[1]));
    const Vector even_half = mul_add(0.0625F, x[4], mul_add(0.25F, x[2], x[0]));
    const Vector odd_half = mul_add(0.0625F, x[5], mul_add(0.25F, x[3], x[1]));
    return {x[0],
            even1 + odd1,
            even1 - odd1,
            mul_add(2, odd2, even2),
            mul_add(-2, odd2, even2),
            mul_add(0.5F, odd_half, even_half),
            mul_add(-0.5F, odd_half, even_half),
            x[5]};
  }

  static HWY_INLINE Column<8> g(const Column<3>& w) {
    const Vector even1 = (w[0] + w[2]) * splat(-2.F / 9);
    const Vector even2 = mul_add(4, w[2], w[0]) * splat(1.F / 90);
    const Vector even_half = mul_add(4, w[0], w[2]) * splat(8.F / 45);
    return {w[0],
            mul_add(-2.F / 9, w[1], even1),
            mul_add(2.F / 9, w[1], even1),
            mul_add(1.F / 45, w[1], even2),
            mul_add(-1.F / 45, w[1], even2),
            mul_add(16.F / 45, w[1], even_half),
            mul_add(-16.F / 45, w[1], even_half),
            w[2]};
  }

  static HWY_INLINE Column<3> gt(const Column<8>& u) {
    const Vector even1 = (u[1] + u[2]) * splat(-2.F / 9);
    const Vector even2 = (u[3] + u[4]) * splat(1.F / 90);
    const Vector even_half = (u[5] + u[6]) * splat(8.F / 45);
    const Vector odd = mul_add(1.F / 45, u[3] - u[4], (u[2] - u[1]) * splat(2.F / 9));
    return {mul_add(4, even_half, even1) + (even2 + u[0]), mul_add(16.F / 45, u[5] - u[6], odd),
            mul_add(4, even2, even1) + (even_half + u[7])};
  }
};
