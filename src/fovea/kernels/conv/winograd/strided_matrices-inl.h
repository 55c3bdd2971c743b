// Stride 2 with padding 1, in the form of the matrices of winograd_matrices-inl.h. Along one axis,
// the outer taps of the kernel meet every second pixel and the middle tap meets those between. The
// outer taps go through F(4, 2), which interpolates at 0, 1, -1, 2 and infinity, and the middle tap
// is applied plainly: 5 + 4 products give four results, instead of 12.

struct StridedWinograd {
  static constexpr size_t kPoints = 9;
  static constexpr size_t kWeightPoints = 6;  ///< The last four points share the middle tap.

  static HWY_INLINE Column<9> join(const Column<5>& outer, const Column<4>& middle) {
    return {outer[0],  outer[1],  outer[2],  outer[3], outer[4],
            middle[0], middle[1], middle[2], middle[3]};
  }

  static HWY_INLINE Column<5> outer_bt(const Column<5>& x) {
    const Vector odd = x[3] - x[1];
    const Vector upper = x[3] - x[2];
    return {mul_add(2, x[0] - x[2], odd), mul_add(-2, x[1], upper), mul_add(2, x[1] - x[2], upper),
            odd, mul_add(-2, odd, x[4] - x[2])};
  }

  static HWY_INLINE Column<4> outer_at(const Column<9>& m) {
    const Vector even = m[1] + m[2];
    const Vector odd = m[1] - m[2];
    return {m[0] + even + m[3], mul_add(2, m[3], odd), mul_add(4, m[3], even),
            mul_add(8, m[3], odd) + m[4]};
  }

  static HWY_INLINE Column<6> g(const Column<3>& w) {
    return {w[0] * splat(0.5F),
            (w[0] + w[2]) * splat(-0.5F),
            (w[2] - w[0]) * splat(1.F / 6),
            mul_add(2, w[2], w[0]) * splat(1.F / 6),
            w[2],
            w[1]};
  }

  static HWY_INLINE Column<3> gt(const Column<6>& u) {
    return {mul_add(1.F / 6, u[3] - u[2], (u[0] - u[1]) * splat(0.5F)), u[5],
            mul_add(1.F / 6, mul_add(2, u[3], u[2]), mul_add(-0.5F, u[1], u[4]))};
  }
};

/// From nine pixels of x to four of y.
struct StridedForward : StridedWinograd {
  static constexpr size_t kTile = 4;
  static constexpr size_t kPatch = 9;
  static constexpr size_t kStep = 8;
  static constexpr size_t kBorder = 1;

  static HWY_INLINE Column<9> bt(const Column<9>& x) {
    return join(outer_bt({x[0], x[2], x[4], x[6], x[8]}), {x[1], x[3], x[5], x[7]});
  }

  static HWY_INLINE Column<4> at(const Column<9>& m) {
    const Column<4> outer = outer_at(m);
    return {outer[0] + m[5], outer[1] + m[6], outer[2] + m[7], outer[3] + m[8]};
  }
};

/// From five pixels of y_grad to eight of x_grad. The middle tap gives the even ones.
struct StridedBackward : StridedWinograd {
  static constexpr size_t kTile = 8;
  static constexpr size_t kPatch = 5;
  static constexpr size_t kStep = 4;
  static constexpr size_t kBorder = 0;

  static HWY_INLINE Column<9> bt(const Column<5>& x) {
    return join(outer_bt(x), {x[0], x[1], x[2], x[3]});
  }

  static HWY_INLINE Column<8> at(const Column<9>& m) {
    const Column<4> outer = outer_at(m);
    return {m[5], outer[0], m[6], outer[1], m[7], outer[2], m[8], outer[3]};
  }

  static HWY_INLINE Column<9> a(const Column<8>& x) {
    const Vector even = x[1] + x[5];
    const Vector odd = x[3] + x[7];
    const Vector at_two = mul_add(2, mul_add(4, x[7], x[3]), mul_add(4, x[5], x[1]));
    return join({x[1], even + odd, even - odd, at_two, x[7]}, {x[0], x[2], x[4], x[6]});
  }
};
