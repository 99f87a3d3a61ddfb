// Converts packs between `float` and the 16-bit reals, with the same results as real16.hpp.
#pragma once

#include <concepts>
#include <etch/kernels/pack.hpp>

namespace etch::detail::math {

/// Whether floats fill a register that x86's converting instructions take.
template <class L>
inline constexpr bool has_conversions =
#if defined(__x86_64__)
    L::bytes >= 32 && L::count * 4 == L::bytes;
#else
    false;
#endif

template <std::same_as<float> To, Real16 From, class L>
ETCH_INLINE Pack<float, L> convert(const Pack<From, L>& x) {
  using Bits = Pack<std::int32_t, L>;
  constexpr bool is_half = std::is_same_v<From, float16>;
  Bits bits;
  if constexpr (has_conversions<L>) {
#if defined(__x86_64__)
    if constexpr (is_half && L::bytes == 32) x86::widen_half_avx2(bits.raw, x.raw);
    if constexpr (is_half && L::bytes == 64) x86::widen_half(bits.raw, x.raw);
    if constexpr (!is_half && L::bytes == 32) x86::widen_bits_avx2(bits.raw, x.raw);
    if constexpr (!is_half && L::bytes == 64) x86::widen_bits(bits.raw, x.raw);
    if constexpr (is_half) return bits_as<float>(bits);
#endif
  } else {
    bits.raw = __builtin_convertvector(x.raw, typename Bits::Raw);
  }
  const Bits leading = bits_as<std::int32_t>(bits_as<std::uint32_t>(bits) << 16);
  if constexpr (!is_half) return bits_as<float>(leading);
  const Bits size = bits & 0x7fff;
  const Bits normal = (size << 13) + select(size < 0x7c00, Bits(112 << 23), Bits(224 << 23));
  const Bits subnormal = bits_as<std::int32_t>(convert<float>(size) * 0x1p-24F);
  return bits_as<float>(select(size < 0x400, subnormal, normal) | (leading & INT32_MIN));
}

template <Real16 To, class L>
ETCH_INLINE Pack<To, L> convert(const Pack<float, L>& x) {
  using Bits = Pack<std::int32_t, L>;
  constexpr bool is_half = std::is_same_v<To, float16>;
  Pack<To, L> result;
#if defined(__x86_64__)
  if constexpr (is_half && has_conversions<L>) {
    if constexpr (L::bytes == 32) x86::round_half_avx2(result.raw, x.raw);
    if constexpr (L::bytes == 64) x86::round_half(result.raw, x.raw);
    return result;
  }
#endif
  const Bits whole = bits_as<std::int32_t>(x) & INT32_MAX;
  const auto is_nan = Bits(0x7f800000) < whole;
  const Bits limit = is_half ? 0x47800000 : 0x7f800000;  // it rounds to infinity
  const Bits size = select(whole < limit, whole, limit);
  Bits rounded = (size + 0x7fff + (size >> 16 & 1)) >> 16;
  if constexpr (is_half) {
    const Bits subnormal = bits_as<std::int32_t>(bits_as<float>(size) + 0.5F) - 0x3f000000;
    const Bits normal = (size - (112 << 23) + 0xfff + (size >> 13 & 1)) >> 13;
    rounded.raw = select(size < 0x38800000, subnormal, normal).raw;
  }
  const Bits sign = bits_as<std::int32_t>(x) >> 16 & 0x8000;
  const Bits bits = select(is_nan, Bits(is_half ? 0x7e00 : 0x7fc0), rounded) | sign;
  result.raw = __builtin_convertvector(bits.raw, typename Pack<To, L>::Raw);
  return result;
}

/// Loads elements of `T`, or of a 16-bit real type, as `T`.
template <class T, class L, class Stored>
ETCH_INLINE Pack<T, L> load_as(const Stored* from) {
  return convert<T>(load<L>(from));
}

}  // namespace etch::detail::math
