// Instructions that vector extensions cannot spell, and whose builtins differ among the compilers.
#pragma once

#if defined(__x86_64__)
#define ETCH_AVX2 gnu::target("avx2,fma")
#define ETCH_AVX512 gnu::target("avx2,fma,avx512f,avx512dq,avx512bw,avx512vl")
#else
#define ETCH_AVX2
#define ETCH_AVX512
#endif

#if defined(__x86_64__)

namespace etch::detail::math::x86 {

/// Gives `x` the result for `T`. The operands are in AT&T's order, and then in Intel's.
#define ETCH_INSTRUCTION(name, operands, ...)                                     \
  if constexpr (sizeof(T) == 4) asm(name "ps " operands : "=v"(x) : __VA_ARGS__); \
  if constexpr (sizeof(T) == 8) asm(name "pd " operands : "=v"(x) : __VA_ARGS__)

// Offered memory for an operand, clang always takes it.
#if defined(__clang__)
#define ETCH_REGISTER_OR_MEMORY "v"
#else
#define ETCH_REGISTER_OR_MEMORY "vm"
#endif

/// These emit nothing, but the compiler no longer knows how `x` was computed.
template <class Raw>
[[ETCH_AVX2]] inline void hide_avx2(Raw& x) {
  asm("" : "+v"(x));
}

template <class Raw>
[[ETCH_AVX512]] inline void hide(Raw& x) {
  asm("" : "+v"(x));
}

/// x * factor + term, rounded once.
template <class T, class Raw>
[[ETCH_AVX2]] inline void fma_avx2(Raw& x, const Raw& factor, const Raw& term) {
  ETCH_INSTRUCTION("vfmadd213", "{%3, %2, %0|%0, %2, %3}", "0"(x), "v"(factor),
                   ETCH_REGISTER_OR_MEMORY(term));
}

template <class T, class Raw>
[[ETCH_AVX512]] inline void fma(Raw& x, const Raw& factor, const Raw& term) {
  ETCH_INSTRUCTION("vfmadd213", "{%3, %2, %0|%0, %2, %3}", "0"(x), "v"(factor),
                   ETCH_REGISTER_OR_MEMORY(term));
}

template <class T, class Raw>
inline void sqrt_sse(Raw& x) {
  if constexpr (sizeof(T) == 4) asm("sqrtps %0, %0" : "+x"(x));
  if constexpr (sizeof(T) == 8) asm("sqrtpd %0, %0" : "+x"(x));
}

template <class T, class Raw>
[[ETCH_AVX2]] inline void sqrt_avx2(Raw& x) {
  ETCH_INSTRUCTION("vsqrt", "{%1, %0|%0, %1}", "v"(x));
}

template <class T, class Raw>
[[ETCH_AVX512]] inline void sqrt(Raw& x) {
  ETCH_INSTRUCTION("vsqrt", "{%1, %0|%0, %1}", "v"(x));
}

/// A NaN in `x` stays, in these four.
template <class T, class Raw>
[[ETCH_AVX2]] inline void at_most_avx2(Raw& x, const Raw& limit) {
  ETCH_INSTRUCTION("vmin", "{%1, %2, %0|%0, %2, %1}", "v"(x), "v"(limit));
}

template <class T, class Raw>
[[ETCH_AVX512]] inline void at_most(Raw& x, const Raw& limit) {
  ETCH_INSTRUCTION("vmin", "{%1, %2, %0|%0, %2, %1}", "v"(x), "v"(limit));
}

template <class T, class Raw>
[[ETCH_AVX2]] inline void at_least_avx2(Raw& x, const Raw& limit) {
  ETCH_INSTRUCTION("vmax", "{%1, %2, %0|%0, %2, %1}", "v"(x), "v"(limit));
}

template <class T, class Raw>
[[ETCH_AVX512]] inline void at_least(Raw& x, const Raw& limit) {
  ETCH_INSTRUCTION("vmax", "{%1, %2, %0|%0, %2, %1}", "v"(x), "v"(limit));
}

/// To the nearest whole number.
template <class T, class Raw>
[[ETCH_AVX512]] inline void round(Raw& x) {
  ETCH_INSTRUCTION("vrndscale", "{$8, %1, %0|%0, %1, 8}", "v"(x));
}

/// Multiplies by 2 to the power of a whole number.
template <class T, class Raw>
[[ETCH_AVX512]] inline void scale(Raw& x, const Raw& exponent) {
  ETCH_INSTRUCTION("vscalef", "{%2, %1, %0|%0, %1, %2}", "v"(x), "v"(exponent));
}

// Between a register of 32-bit lanes and one half as wide of 16-bit lanes. Every processor with
// AVX2 has the instructions for float16.
#define ETCH_CONVERSIONS(target, suffix)                                         \
  template <class Wide, class Short>                                             \
  [[target]] inline void widen_bits##suffix(Wide& to, const Short& from) {       \
    asm("vpmovzxwd {%1, %0|%0, %1}" : "=v"(to) : ETCH_REGISTER_OR_MEMORY(from)); \
  }                                                                              \
  template <class Wide, class Short>                                             \
  [[target]] inline void widen_half##suffix(Wide& to, const Short& from) {       \
    asm("vcvtph2ps {%1, %0|%0, %1}" : "=v"(to) : ETCH_REGISTER_OR_MEMORY(from)); \
  }                                                                              \
  template <class Short, class Wide>                                             \
  [[target]] inline void round_half##suffix(Short& to, const Wide& from) {       \
    asm("vcvtps2ph {$0, %1, %0|%0, %1, 0}" : "=v"(to) : "v"(from));              \
  }

ETCH_CONVERSIONS(ETCH_AVX2, _avx2)
ETCH_CONVERSIONS(ETCH_AVX512, )

#undef ETCH_CONVERSIONS

// Between a register of doubles and one half as wide of floats. g++ 12 would convert each half
// apart, and join them.
#define ETCH_CONVERSIONS(target, suffix)                                           \
  template <class To, class From>                                                  \
  [[target]] inline void convert_reals##suffix(To& to, const From& from) {         \
    if constexpr (sizeof(To) > sizeof(From)) {                                     \
      asm("vcvtps2pd {%1, %0|%0, %1}" : "=v"(to) : ETCH_REGISTER_OR_MEMORY(from)); \
    } else {                                                                       \
      asm("vcvtpd2ps {%1, %0|%0, %1}" : "=v"(to) : "v"(from));                     \
    }                                                                              \
  }

ETCH_CONVERSIONS(ETCH_AVX2, _avx2)
ETCH_CONVERSIONS(ETCH_AVX512, )

/// Between sixteen bytes and as many lanes of 32 bits.
template <class To, class From>
[[ETCH_AVX512]] inline void convert_bytes(To& to, const From& from) {
  if constexpr (sizeof(To) > sizeof(From)) {
    asm("vpmovzxbd {%1, %0|%0, %1}" : "=v"(to) : ETCH_REGISTER_OR_MEMORY(from));
  } else {
    asm("vpmovdb {%1, %0|%0, %1}" : "=v"(to) : "v"(from));
  }
}

#undef ETCH_CONVERSIONS
#undef ETCH_INSTRUCTION
#undef ETCH_REGISTER_OR_MEMORY

}  // namespace etch::detail::math::x86

#endif
