// The two real types of 16 bits. They only store numbers: all arithmetic on them is `float`'s.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

namespace etch {

namespace detail {

/// A sign bit, `ExponentBits` of exponent, and a fraction in the rest of 16 bits.
template <int ExponentBits>
struct Real16Base {
  static constexpr int digits = 16 - ExponentBits;

  std::uint16_t bits;

  Real16Base() = default;

  /// Rounds to the nearest, and a tie to the even one.
  template <class Number>
    requires std::is_arithmetic_v<Number>
  constexpr Real16Base(Number number) : bits(rounded(static_cast<float>(number))) {}

  constexpr operator float() const {
    if (ExponentBits == 8) return as_float(std::uint32_t{bits} << 16U);
#if defined(__CUDA_ARCH__)
    if (float wide = 0; !__builtin_is_constant_evaluated()) {
      asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(bits));
      return wide;
    }
#endif
    const std::uint32_t sign = (bits & 0x8000U) << 16U;
    const std::uint32_t size = bits & 0x7fffU;
    if (size < 0x400) return as_float(sign | as_bits(static_cast<float>(size) * 0x1p-24F));
    // The exponent's bias goes from 15 to 127, and that of an infinity or a NaN stays all ones.
    return as_float(sign | ((size << 13U) + ((size >= 0x7c00 ? 224U : 112U) << 23U)));
  }

  constexpr void operator+=(float other) { *this = *this + other; }
  constexpr void operator-=(float other) { *this = *this - other; }
  constexpr void operator*=(float other) { *this = *this * other; }
  constexpr void operator/=(float other) { *this = *this / other; }

 private:
  static constexpr float as_float(std::uint32_t word) { return __builtin_bit_cast(float, word); }
  static constexpr std::uint32_t as_bits(float x) { return __builtin_bit_cast(std::uint32_t, x); }

  static constexpr std::uint16_t rounded(float x) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    if (std::uint16_t narrow = 0; !__builtin_is_constant_evaluated()) {
      if (ExponentBits == 8) asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(narrow) : "f"(x));
      if (ExponentBits != 8) asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow) : "f"(x));
      return narrow;
    }
#endif
    return static_cast<std::uint16_t>((as_bits(x) >> 16U & 0x8000U) |
                                      rounded_size(as_bits(x) & 0x7fffffffU));
  }

  static constexpr std::uint32_t rounded_size(std::uint32_t size) {
    if (size > 0x7f800000) return ExponentBits == 8 ? 0x7fc0 : 0x7e00;
    if (ExponentBits == 8) return (size + 0x7fff + (size >> 16U & 1U)) >> 16U;
    if (size >= as_bits(65536)) return 0x7c00;
    // In a sum with 0.5, the last place of a float is that of a subnormal float16.
    if (size < as_bits(0x1p-14F)) return as_bits(as_float(size) + 0.5F) - as_bits(0.5F);
    return (size - (112U << 23U) + 0xfff + (size >> 13U & 1U)) >> 13U;
  }
};

}  // namespace detail

// NOLINTBEGIN(readability-identifier-naming): they are spelled like the built-in types.

/// The range of a `float`, with 8 binary digits. It converts to and from `float` implicitly.
struct bfloat16 : detail::Real16Base<8> {
  using Real16Base::Real16Base;
};

/// IEEE half precision: up to 65,504, with 11 binary digits. It converts as `bfloat16` does.
struct float16 : detail::Real16Base<5> {
  using Real16Base::Real16Base;
};

// NOLINTEND(readability-identifier-naming)

namespace detail {

template <class T>
concept Real16 = std::is_same_v<T, bfloat16> || std::is_same_v<T, float16>;

template <Real16 T>
constexpr T from_bits(unsigned bits) {
  T number{};
  number.bits = static_cast<std::uint16_t>(bits);
  return number;
}

/// `Infinity` is the bits of that, and `Bias` the exponent's.
template <class T, unsigned Infinity, int Bias>
struct Real16Limits : std::numeric_limits<float> {
  static constexpr bool is_iec559 = T::digits == 11;
  static constexpr int digits = T::digits;
  static constexpr int digits10 = (digits - 1) * 3 / 10;
  static constexpr int max_digits10 = digits * 3 / 10 + 2;
  static constexpr int min_exponent = 2 - Bias;
  static constexpr int max_exponent = Bias + 1;
  static constexpr int min_exponent10 = (1 - Bias) * 301 / 1000;
  static constexpr int max_exponent10 = max_exponent * 301 / 1000;

  static constexpr T min() { return from_bits<T>(1U << (digits - 1)); }
  static constexpr T max() { return from_bits<T>(Infinity - 1); }
  static constexpr T lowest() { return -max(); }
  static constexpr T epsilon() { return 2.0F / (1U << digits); }
  static constexpr T round_error() { return 0.5F; }
  static constexpr T denorm_min() { return from_bits<T>(1); }
  static constexpr T infinity() { return from_bits<T>(Infinity); }
  // NOLINTBEGIN(readability-identifier-naming): the standard's names.
  static constexpr T quiet_NaN() { return from_bits<T>(Infinity | 1U << (digits - 2)); }
  static constexpr T signaling_NaN() { return from_bits<T>(Infinity | 1U); }
  // NOLINTEND(readability-identifier-naming)
};

}  // namespace detail

}  // namespace etch

template <>
struct std::numeric_limits<etch::bfloat16>
    : etch::detail::Real16Limits<etch::bfloat16, 0x7f80, 127> {};

template <>
struct std::numeric_limits<etch::float16> : etch::detail::Real16Limits<etch::float16, 0x7c00, 15> {
};
