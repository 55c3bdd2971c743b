// The vector operations that 16-bit products add to those of vectors-inl.h. A Vector's lane then
// may hold a pair of 16-bit integers, or one of 32 bits.

using Integers = hn::RebindToSigned<Floats>;
using Halves = hn::Repartition<int16_t, Floats>;

HWY_INLINE Vector square_root(Vector values) { return hn::Sqrt(values); }

/// The sums of neighbouring lanes: those of `first`, then those of `second`.
HWY_INLINE Vector add_neighbours(Vector first, Vector second) {
  return hn::ConcatEven(Floats(), second, first) + hn::ConcatOdd(Floats(), second, first);
}

/// The low 16 bits of each lane of `first`, then of `second`.
HWY_INLINE Vector low_halves_in_order(Vector first, Vector second) {
  return hn::BitCast(Floats(), hn::ConcatEven(Halves(), hn::BitCast(Halves(), second),
                                              hn::BitCast(Halves(), first)));
}

/// In each lane, the low 16 bits of `first` and of `second`.
HWY_INLINE Vector low_halves_paired(Vector first, Vector second) {
  const auto high = hn::BitCast(Halves(), hn::ShiftLeft<16>(hn::BitCast(Integers(), second)));
  return hn::BitCast(Floats(), hn::OddEven(high, hn::BitCast(Halves(), first)));
}

HWY_INLINE Vector splat_bits(const float* from) {
  return hn::BitCast(Floats(), hn::Set(Integers(), std::bit_cast<int32_t>(*from)));
}

HWY_INLINE Vector integers_as_floats(Vector integers) {
  return hn::ConvertTo(Floats(), hn::BitCast(Integers(), integers));
}

/// In each lane, `sums` plus the two products of the pairs. Both ways give the same bits.
template <bool Vnni>
HWY_INLINE Vector add_pair_products(Vector a, Vector b, Vector sums) {
#if HWY_TARGET == HWY_AVX3
  // Highway has this only in a further target, which would compile every kernel once more.
  if constexpr (Vnni) {
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sums.raw) : "v"(a.raw), "v"(b.raw));
    return sums;
  }
#endif
  const auto products =
      hn::WidenMulPairwiseAdd(Integers(), hn::BitCast(Halves(), a), hn::BitCast(Halves(), b));
  sums = hn::BitCast(Floats(), hn::BitCast(Integers(), sums) + products);
#if HWY_TARGET == HWY_AVX2
  // Integer sums may be reordered, and the compiler would run out of registers doing so.
  __asm__("" : "+x"(sums.raw));
#endif
  return sums;
}
