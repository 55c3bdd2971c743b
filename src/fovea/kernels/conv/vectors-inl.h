// Every vector operation that the convolution steps use. Like the other -inl.h files here, this is
// included once for each instruction set, inside that set's namespace.

#ifndef FOVEA_STEP
/// Marks a lambda that works on vectors.
#define FOVEA_STEP HWY_ATTR __attribute__((always_inline))
#define FOVEA_PRAGMA(text) _Pragma(#text)
#endif

// Unrolling is most of the time to compile, and is not worth it for processors without AVX2.
#undef FOVEA_UNROLL
#if HWY_TARGET == HWY_SSE2
#define FOVEA_UNROLL(times)
#else
#define FOVEA_UNROLL(times) FOVEA_PRAGMA(GCC unroll times)
#endif

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;

constexpr int64_t kLanes = hn::MaxLanes(Floats());
constexpr int kRegisters = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 32 : 16;

HWY_INLINE Vector splat(float value) { return hn::Set(Floats(), value); }
HWY_INLINE Vector load(const float* from) { return hn::LoadU(Floats(), from); }
HWY_INLINE void store(Vector value, float* to) { hn::StoreU(value, Floats(), to); }
HWY_INLINE void stream(Vector value, float* to) { hn::Stream(value, Floats(), to); }

// Without masked moves these two branch, and inlining them would multiply the time to compile.
#undef FOVEA_PARTIAL
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
#define FOVEA_PARTIAL HWY_INLINE
#else
#define FOVEA_PARTIAL inline HWY_NOINLINE
#endif

/// The first `count` lanes, and zeros after them.
FOVEA_PARTIAL Vector load_first(const float* from, int64_t count) {
  return hn::LoadN(Floats(), from, static_cast<size_t>(count));
}

FOVEA_PARTIAL void store_first(Vector value, float* to, int64_t count) {
  hn::StoreN(value, Floats(), to, static_cast<size_t>(count));
}

/// The first `count` lanes of one vector, and the other lanes of another.
HWY_INLINE Vector first_then_rest(int64_t count, Vector first, Vector rest) {
  return hn::IfThenElse(hn::FirstN(Floats(), static_cast<size_t>(count)), first, rest);
}

/// a * b + c
HWY_INLINE Vector mul_add(Vector a, Vector b, Vector c) { return hn::MulAdd(a, b, c); }

/// 0 where `gate` is 0 or less. Unlike a maximum, this lets NaN through, as PyTorch's ReLU does.
HWY_INLINE Vector where_positive(Vector gate, Vector value) {
  return hn::IfThenZeroElse(hn::Le(gate, hn::Zero(Floats())), value);
}

HWY_INLINE void transpose_4x4(const float* from, int64_t from_stride, float* to,
                              int64_t to_stride) {
  const hn::FixedTag<float, 4> four;
  const auto row0 = hn::LoadU(four, from);
  const auto row1 = hn::LoadU(four, from + from_stride);
  const auto row2 = hn::LoadU(four, from + 2 * from_stride);
  const auto row3 = hn::LoadU(four, from + 3 * from_stride);
  const auto even_low = hn::InterleaveLower(four, row0, row2);
  const auto odd_low = hn::InterleaveLower(four, row1, row3);
  const auto even_high = hn::InterleaveUpper(four, row0, row2);
  const auto odd_high = hn::InterleaveUpper(four, row1, row3);
  hn::StoreU(hn::InterleaveLower(four, even_low, odd_low), four, to);
  hn::StoreU(hn::InterleaveUpper(four, even_low, odd_low), four, to + to_stride);
  hn::StoreU(hn::InterleaveLower(four, even_high, odd_high), four, to + 2 * to_stride);
  hn::StoreU(hn::InterleaveUpper(four, even_high, odd_high), four, to + 3 * to_stride);
}
