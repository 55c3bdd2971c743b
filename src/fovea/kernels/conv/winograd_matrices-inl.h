// The matrices of F(2, 3) and F(4, 3), from Lavin and Gray, "Fast Algorithms for Convolutional
// Neural Networks" (2016), each as a function that multiplies one column by it.

template <size_t Size>
using Column = std::array<Vector, Size>;

HWY_INLINE Vector mul_add(float a, Vector b, Vector c) { return mul_add(splat(a), b, c); }

struct Winograd2 {
  static constexpr size_t kTile = 2;
  static constexpr size_t kPatch = 4;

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

/// Interpolates at 0, 1, -1, 2, -2 and infinity.
struct Winograd4 {
  static constexpr size_t kTile = 4;
  static constexpr size_t kPatch = 6;

  static HWY_INLINE Column<6> bt(const Column<6>& x) {
    const Vector even1 = mul_add(-4, x[2], x[4]);
    const Vector odd1 = mul_add(-4, x[1], x[3]);
    const Vector even2 = x[4] - x[2];
    const Vector odd2 = x[3] - x[1];
    return {mul_add(-4, x[2] - x[0], even2),
            even1 + odd1,
            even1 - odd1,
            mul_add(2, odd2, even2),
            mul_add(-2, odd2, even2),
            mul_add(-4, odd2, x[5] - x[3])};
  }

  static HWY_INLINE Column<4> at(const Column<6>& m) {
    const Vector even1 = m[1] + m[2];
    const Vector odd1 = m[1] - m[2];
    const Vector even2 = m[3] + m[4];
    const Vector odd2 = m[3] - m[4];
    return {m[0] + even1 + even2, mul_add(2, odd2, odd1), mul_add(4, even2, even1),
            mul_add(8, odd2, odd1) + m[5]};
  }

  static HWY_INLINE Column<6> a(const Column<4>& x) {
    const Vector even1 = x[0] + x[2];
    const Vector odd1 = x[1] + x[3];
    const Vector even2 = mul_add(4, x[2], x[0]);
    const Vector odd2 = mul_add(4, x[3], x[1]);
    return {x[0], even1 + odd1, even1 - odd1, mul_add(2, odd2, even2), mul_add(-2, odd2, even2),
            x[3]};
  }

  static HWY_INLINE Column<6> g(const Column<3>& w) {
    const Vector even1 = (w[0] + w[2]) * splat(-1.F / 6);
    const Vector even2 = mul_add(4, w[2], w[0]) * splat(1.F / 24);
    return {w[0] * splat(0.25F),
            mul_add(-1.F / 6, w[1], even1),
            mul_add(1.F / 6, w[1], even1),
            mul_add(1.F / 12, w[1], even2),
            mul_add(-1.F / 12, w[1], even2),
            w[2]};
  }

  static HWY_INLINE Column<3> gt(const Column<6>& u) {
    const Vector even1 = (u[1] + u[2]) * splat(-1.F / 6);
    const Vector even2 = u[3] + u[4];
    return {mul_add(0.25F, u[0], mul_add(1.F / 24, even2, even1)),
            mul_add(1.F / 12, u[3] - u[4], (u[2] - u[1]) * splat(1.F / 6)),
            mul_add(1.F / 6, even2, even1) + u[5]};
  }
};

/// Multiplies the square read(row, column) by a matrix from the left and by its transpose from the
/// right. Calls write(row, column, value) row by row.
template <size_t In, size_t Out, Column<Out> (*Matrix)(const Column<In>&), typename Read,
          typename Write>
HWY_INLINE void transform_square(const Read& read, const Write& write) {
  Column<In> half[Out];
#pragma GCC unroll 6
  for (size_t column = 0; column < In; ++column) {
    Column<In> values;
#pragma GCC unroll 6
    for (size_t row = 0; row < In; ++row) {
      values[row] = read(row, column);
    }
    const Column<Out> result = Matrix(values);
#pragma GCC unroll 6
    for (size_t row = 0; row < Out; ++row) {
      half[row][column] = result[row];
    }
  }
#pragma GCC unroll 6
  for (size_t row = 0; row < Out; ++row) {
    const Column<Out> result = Matrix(half[row]);
#pragma GCC unroll 6
    for (size_t column = 0; column < Out; ++column) {
      write(row, column, result[column]);
    }
  }
}
