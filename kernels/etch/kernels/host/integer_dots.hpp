// The ways in which processors multiply a quantised matrix's lines by four inputs of 8 bits.
//
// Each has a vector of `bytes`, and takes `rows` of the input and `vectors` of weights at once. It
// may `prepare` weights, `add`s their products to some sums for each of a group's eight lines, and
// then `finish`es those sums as 32-bit integers.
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
  using Weights = V;

  ETCH_INLINE static void prepare(Weights& to, const V& line) { to = line; }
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

/// AVX2 adds pairs of products in 16 bits.
struct PairDots {
  static constexpr int bytes = 32;
  static constexpr int vectors = 2;
  using V = Words<32>;

  [[ETCH_AVX2]] static __m256i raw(const V& x) { return reinterpret_cast<__m256i>(x); }
  [[ETCH_AVX2]] static V widened(__m256i pairs) {
    return reinterpret_cast<V>(_mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
  }
  ETCH_INLINE static void start(V& sums, std::int32_t /*correction*/) { sums = V{}; }
};

template <int Bits>
struct Avx2Dots;

/// With 4 bits, a whole group's pairs add up within 16 bits.
template <>
struct Avx2Dots<4> : PairDots {
  static constexpr int rows = 4;
  using Weights = V;

  ETCH_INLINE static void prepare(Weights& to, const V& line) { to = line; }
  [[ETCH_AVX2]] static void add(V& sums, const V& weights, const V& inputs) {
    sums = reinterpret_cast<V>(
        _mm256_add_epi16(raw(sums), _mm256_maddubs_epi16(raw(weights), raw(inputs))));
    math::x86::hide_avx2(sums);  // or the compiler keeps all the products, and adds them last
  }
  [[ETCH_AVX2]] static void finish(V& sums, std::int32_t correction) {
    sums = widened(raw(sums)) + correction;
  }
};

/// With 8 bits, a pair fits only if the weights' signs move to the inputs.
template <>
struct Avx2Dots<8> : PairDots {
  static constexpr int rows = 4;
  struct Weights {
    V with_signs;
    V magnitudes;
  };

  [[ETCH_AVX2]] static void prepare(Weights& to, const V& line) {
    to.with_signs = reinterpret_cast<V>(_mm256_xor_si256(raw(line), _mm256_set1_epi8(-128)));
    to.magnitudes = reinterpret_cast<V>(_mm256_abs_epi8(raw(to.with_signs)));
  }
  [[ETCH_AVX2]] static void add(V& sums, const Weights& weights, const V& inputs) {
    sums += widened(_mm256_maddubs_epi16(raw(weights.magnitudes),
                                         _mm256_sign_epi8(raw(inputs), raw(weights.with_signs))));
    math::x86::hide_avx2(sums);
  }
  ETCH_INLINE static void finish(V& /*sums*/, std::int32_t /*correction*/) {}
};

#endif

}  // namespace etch::detail::host
