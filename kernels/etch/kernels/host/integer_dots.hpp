// The ways in which processors multiply a quantised matrix's lines by four inputs of 8 bits.
//
// Each has a vector of `bytes`, and takes `rows` of the input and `vectors` of weights at once. It
// `start`s some sums, `add`s to them eight times for a group, and `finish`es them as 32-bit
// integers.
#pragma once

#include <cstring>
#include <etch/kernels/host/vectors.hpp>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace etch::detail::host {

template <int Bytes>
using Words = Vector<std::int32_t, Bytes / 4>;

/// What the dot products of unsigned weights and signed inputs share.
template <int Bytes>
struct OffsetDots {
  static constexpr int bytes = Bytes;
  using V = Words<Bytes>;
  ETCH_INLINE static void start(V& sums, std::int32_t correction) {
    math::broadcast<Bytes>(sums, correction);
  }
  ETCH_INLINE static void finish(V& /*sums*/, std::int32_t /*correction*/) {}
};

/// In plain vectors, for any processor.
template <int Bytes, int Rows, int Vectors>
struct PlainDots : OffsetDots<Bytes> {
  static constexpr int rows = Rows;
  static constexpr int vectors = Vectors;
  using V = Words<Bytes>;

  ETCH_INLINE static void add(V& sums, const V& weights, const V& inputs) {
    using Shorts = Vector<std::int16_t, Bytes / 2>;
    using Bits = Vector<std::uint32_t, Bytes / 4>;
    const auto w = reinterpret_cast<Shorts>(weights);
    const auto even = reinterpret_cast<Shorts>(reinterpret_cast<Bits>(inputs) << 8) >> 8;
    const auto odd = reinterpret_cast<Shorts>(inputs) >> 8;
    const Shorts products[] = {(w & 255) * even, (w >> 8 & 255) * odd};
    for (const Shorts& pairs : products)
      sums += (reinterpret_cast<V>(reinterpret_cast<Bits>(pairs) << 16) >> 16) +
              (reinterpret_cast<V>(pairs) >> 16);
  }
};

#if defined(__x86_64__)

#define ETCH_VNNI gnu::target("avx2,fma,avx512f,avx512dq,avx512bw,avx512vl,avx512vnni")

/// One instruction does what `PlainDots::add` does.
struct VnniDots : OffsetDots<64> {
  static constexpr int rows = 6;
  static constexpr int vectors = 2;

  [[ETCH_VNNI]] static void add(V& sums, const V& weights, const V& inputs) {
    sums = reinterpret_cast<V>(_mm512_dpbusd_epi32(reinterpret_cast<__m512i>(sums),
                                                   reinterpret_cast<__m512i>(weights),
                                                   reinterpret_cast<__m512i>(inputs)));
  }
};

/// AVX2 adds pairs of products in 16 bits. With 4 bits, all of a group's pairs fit there too.
template <int Bits>
struct Avx2Dots : OffsetDots<32> {
  static constexpr int rows = 4;
  static constexpr int vectors = 2;

  ETCH_INLINE static void start(V& sums, std::int32_t correction) {
    math::broadcast<32>(sums, Bits == 8 ? correction : 0);
  }

  [[ETCH_AVX2]] static void add(V& sums, const V& weights, const V& inputs) {
    const __m256i pairs = _mm256_maddubs_epi16(raw(weights), raw(inputs));
    using Shorts = Vector<std::int16_t, 16>;
    sums =
        Bits == 8
            ? sums + widened(pairs)
            : reinterpret_cast<V>(reinterpret_cast<Shorts>(sums) + reinterpret_cast<Shorts>(pairs));
    math::x86::hide_avx2(sums);  // or the compiler keeps all the products, and adds them last
  }

  [[ETCH_AVX2]] static void finish(V& sums, std::int32_t correction) {
    if constexpr (Bits == 4) sums = widened(raw(sums)) + correction;
  }

 private:
  [[ETCH_AVX2]] static __m256i raw(const V& x) { return reinterpret_cast<__m256i>(x); }
  [[ETCH_AVX2]] static V widened(__m256i pairs) {
    return reinterpret_cast<V>(_mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
  }
};

#endif

}  // namespace etch::detail::host
