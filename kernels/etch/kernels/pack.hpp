// Packs of elements, on GCC's vector extensions.
//
// Fused loops are instantiated in the user's file, which has no -march. These functions therefore
// name no instruction set: they are inlined into one clone of the loop for each (host/clones.hpp).
#pragma once

#include <cstdint>
#include <etch/kernels/config.hpp>
#include <etch/kernels/real16.hpp>
#include <etch/kernels/x86.hpp>
#include <type_traits>

/// Emits nothing, but the compiler no longer knows how `x` was computed.
#if defined(__x86_64__)
#define ETCH_HIDE(x) asm("" : "+x"(x))
#elif defined(__aarch64__)
#define ETCH_HIDE(x) asm("" : "+w"(x))
#else
#define ETCH_HIDE(x) asm("" : "+m"(x))
#endif

namespace etch::detail::math {

/// `Count` elements at once, where the widest type in use fills a register of `Bytes`.
template <int Count, int Bytes>
struct Lanes {
  static constexpr int count = Count;
  static constexpr int bytes = Bytes;
  using Mask = std::conditional_t<Bytes / Count == 8, std::int64_t, std::int32_t>;
};

template <class T, int Count>
struct VectorOf {
  // NOLINTBEGIN(modernize-use-using): g++ drops these attributes from an alias.
  typedef T Aligned __attribute__((vector_size(sizeof(T) * Count)));
  typedef T Loose __attribute__((vector_size(sizeof(T) * Count), aligned(1), may_alias));
  // NOLINTEND(modernize-use-using)
};

enum class Relation : std::uint8_t { less, less_equal, equal };

// g++ decides how to hold the result of a comparison from the function that spells it. Outside an
// AVX-512 function, a 64-byte one ends as scalar code, even once inlined into such a function.
template <Relation R, class Raw, class Mask>
[[ETCH_AVX512]] inline void compare_wide(const Raw& a, const Raw& b, Mask& mask) {
  if constexpr (R == Relation::less) mask = __builtin_convertvector(a < b, Mask);
  if constexpr (R == Relation::less_equal) mask = __builtin_convertvector(a <= b, Mask);
  if constexpr (R == Relation::equal) mask = __builtin_convertvector(a == b, Mask);
}

// Spelled with `and` and `or`, a choice would take three instructions.
template <class Raw, class Mask>
[[ETCH_AVX512]] inline void choose_wide(const Mask& mask, const Raw& a, const Raw& b, Raw& chosen) {
  chosen = mask != 0 ? a : b;
}

// Likewise, it builds a vector that is too wide for the spelling function one lane at a time.
// Subtracting zero broadcasts a number and, unlike adding it, keeps the sign of -0.
template <class Raw, class Lane>
[[ETCH_AVX512]] inline void broadcast_avx512(Raw& lanes, Lane number) {
  lanes = number - Raw{};
}
template <class Raw, class Lane>
[[ETCH_AVX2]] inline void broadcast_avx2(Raw& lanes, Lane number) {
  lanes = number - Raw{};
}

/// For a kernel whose registers have `Bytes`.
template <int Bytes, class Raw, class Lane>
ETCH_INLINE void broadcast(Raw& lanes, Lane number) {
  if constexpr (Bytes == 64) broadcast_avx512(lanes, number);
  if constexpr (Bytes == 32) broadcast_avx2(lanes, number);
  if constexpr (Bytes < 32) lanes = number - Raw{};
}

/// Keeps a product from being contracted with a sum into one instruction, which rounds differently.
/// The compiler would choose that anew in each kernel, and one value would then have two.
template <int Bytes, class Raw>
ETCH_INLINE void keep_rounded(Raw& product) {
  if constexpr (sizeof(Raw) == sizeof(double)) {  // clang has no register for so short a vector
    auto whole = __builtin_bit_cast(double, product);
    ETCH_HIDE(whole);
    product = __builtin_bit_cast(Raw, whole);
#if defined(__x86_64__)
  } else if constexpr (Bytes == 64) {
    x86::hide(product);
  } else if constexpr (Bytes == 32) {
    x86::hide_avx2(product);
#endif
  } else {
    ETCH_HIDE(product);
  }
}

/// One register of `T`. A pack of `bool` holds all ones or all zeros in each lane. One of a 16-bit
/// real holds its bits, and serves only to load, store and convert.
template <class T, class L>
struct Pack {
  using Lane = std::conditional_t<std::is_same_v<T, bool>, typename L::Mask,
                                  std::conditional_t<Real16<T>, std::uint16_t, T>>;
  using Raw = typename VectorOf<Lane, L::count>::Aligned;
  using Mask = Pack<bool, L>;

  Raw raw;

  Pack() = default;
  ETCH_INLINE Pack(T number) {
    if constexpr (Real16<T>) {
      broadcast<L::bytes>(raw, number.bits);
    } else {
      broadcast<L::bytes>(
          raw, static_cast<Lane>(std::is_same_v<T, bool> ? -Lane(number) : Lane(number)));
    }
  }

  ETCH_INLINE static Pack of(const Raw& lanes) {
    Pack pack;
    pack.raw = lanes;
    return pack;
  }

  template <Relation R>
  [[nodiscard]] ETCH_INLINE Mask compare(const Pack& other) const {
    using Result = typename Mask::Raw;
    Mask mask;
    if constexpr (L::bytes == 64) {
      compare_wide<R>(raw, other.raw, mask.raw);
    } else if constexpr (R == Relation::less) {
      mask.raw = __builtin_convertvector(raw < other.raw, Result);
    } else if constexpr (R == Relation::less_equal) {
      mask.raw = __builtin_convertvector(raw <= other.raw, Result);
    } else {
      mask.raw = __builtin_convertvector(raw == other.raw, Result);
    }
    return mask;
  }

  ETCH_INLINE friend Pack operator+(const Pack& a, const Pack& b) { return of(a.raw + b.raw); }
  ETCH_INLINE friend Pack operator-(const Pack& a, const Pack& b) { return of(a.raw - b.raw); }
  ETCH_INLINE friend Pack operator*(const Pack& a, const Pack& b) {
    Raw product = a.raw * b.raw;
    if constexpr (std::is_floating_point_v<T>) keep_rounded<L::bytes>(product);
    return of(product);
  }
  ETCH_INLINE friend Pack operator/(const Pack& a, const Pack& b) { return of(a.raw / b.raw); }
  ETCH_INLINE friend Pack operator&(const Pack& a, const Pack& b) { return of(a.raw & b.raw); }
  ETCH_INLINE friend Pack operator|(const Pack& a, const Pack& b) { return of(a.raw | b.raw); }
  ETCH_INLINE friend Pack operator^(const Pack& a, const Pack& b) { return of(a.raw ^ b.raw); }
  ETCH_INLINE friend Pack operator<<(const Pack& a, int bits) { return of(a.raw << bits); }
  ETCH_INLINE friend Pack operator>>(const Pack& a, int bits) { return of(a.raw >> bits); }
  ETCH_INLINE friend Pack operator-(const Pack& a) { return of(-a.raw); }
  ETCH_INLINE friend Pack operator!(const Pack& a) { return of(~a.raw); }

  ETCH_INLINE friend Mask operator<(const Pack& a, const Pack& b) {
    return a.template compare<Relation::less>(b);
  }
  ETCH_INLINE friend Mask operator<=(const Pack& a, const Pack& b) {
    return a.template compare<Relation::less_equal>(b);
  }
  ETCH_INLINE friend Mask operator==(const Pack& a, const Pack& b) {
    return a.template compare<Relation::equal>(b);
  }
};

/// The same bits as lanes of another type of the same size.
template <class To, class From, class L>
ETCH_INLINE Pack<To, L> bits_as(const Pack<From, L>& x) {
  return Pack<To, L>::of(reinterpret_cast<typename Pack<To, L>::Raw>(x.raw));
}

template <class A, class B>
inline constexpr bool is_byte_and_word =
    std::is_same_v<A, std::uint8_t> && std::is_same_v<B, std::int32_t>;

/// Each lane, converted as `static_cast` would.
template <class To, class From, class L>
  requires(!Real16<To> && !Real16<From>)
ETCH_INLINE Pack<To, L> convert(const Pack<From, L>& x) {
  using Result = Pack<To, L>;
  constexpr bool from_byte = sizeof(From) == 1 && !std::is_same_v<From, bool>;
  constexpr bool to_byte = sizeof(To) == 1 && !std::is_same_v<To, bool>;
  if constexpr (std::is_same_v<To, From>) {
    return x;
  } else if constexpr (std::is_same_v<From, bool>) {
    return convert<To>(bits_as<typename L::Mask>(x) & 1);
#if defined(__x86_64__)
  } else if constexpr (std::is_floating_point_v<From> && std::is_floating_point_v<To> &&
                       L::bytes >= 32 && L::bytes == L::count * sizeof(double)) {
    Result result;
    if constexpr (L::bytes == 64) x86::convert_reals(result.raw, x.raw);
    if constexpr (L::bytes == 32) x86::convert_reals_avx2(result.raw, x.raw);
    return result;
  } else if constexpr (L::bytes == 64 && L::count == 16 &&
                       (is_byte_and_word<From, To> || is_byte_and_word<To, From>)) {
    Result result;
    x86::convert_bytes(result.raw, x.raw);
    return result;
#endif
  } else if constexpr ((from_byte && sizeof(To) != 2) || (to_byte && sizeof(From) > 2)) {
    // g++ vectorises an integer conversion only if it doubles or halves the width.
    return convert<To>(convert<std::int16_t>(x));
  } else if constexpr (std::is_same_v<To, bool>) {
    return !(x == From{});
  } else if constexpr ((sizeof(From) == 2 && !to_byte && !std::is_same_v<To, std::int32_t>) ||
                       (sizeof(To) == 2 && !from_byte && !std::is_same_v<From, std::int32_t>)) {
    return convert<To>(convert<std::int32_t>(x));
  } else {
    return Result::of(__builtin_convertvector(x.raw, typename Result::Raw));
  }
}

template <class L, class T>
ETCH_INLINE Pack<T, L> load(const T* from) {
  if constexpr (std::is_same_v<T, bool>) {
    const auto bytes = load<L>(reinterpret_cast<const std::uint8_t*>(from));
    return bits_as<bool>(-convert<typename L::Mask>(bytes));
  } else {
    using Loose = typename VectorOf<typename Pack<T, L>::Lane, L::count>::Loose;
    Pack<T, L> pack;
    pack.raw = *reinterpret_cast<const Loose*>(from);
    return pack;
  }
}

template <class T, class L>
ETCH_INLINE void store(T* to, const Pack<T, L>& x) {
  if constexpr (std::is_same_v<T, bool>) {
    store(reinterpret_cast<std::uint8_t*>(to), convert<std::uint8_t>(x));
  } else {
    using Loose = typename VectorOf<typename Pack<T, L>::Lane, L::count>::Loose;
    *reinterpret_cast<Loose*>(to) = x.raw;
  }
}

/// `a` where `mask` is set, and `b` elsewhere.
template <class T, class L>
ETCH_INLINE Pack<T, L> select(const Pack<bool, L>& mask, const Pack<T, L>& a, const Pack<T, L>& b) {
  constexpr int size = sizeof(typename Pack<T, L>::Lane);
  if constexpr (size * L::count == 64) {
    Pack<T, L> result;
    choose_wide(mask.raw, a.raw, b.raw, result.raw);
    return result;
  }
  using Bits = std::conditional_t<size == 8, std::int64_t,
                                  std::conditional_t<size == 4, std::int32_t, std::uint8_t>>;
  using Raw = typename Pack<Bits, L>::Raw;
  const Raw chosen = __builtin_convertvector(mask.raw, Raw);
  const Raw bits =
      (reinterpret_cast<Raw>(a.raw) & chosen) | (reinterpret_cast<Raw>(b.raw) & ~chosen);
  return Pack<T, L>::of(reinterpret_cast<typename Pack<T, L>::Raw>(bits));
}

/// Whether any lane of `mask` is set.
template <class L>
ETCH_INLINE bool any(const Pack<bool, L>& mask) {
  typename L::Mask lanes[L::count];
  store(lanes, bits_as<typename L::Mask>(mask));
  typename L::Mask all = 0;
  for (int lane = 0; lane < L::count; ++lane) all |= lanes[lane];
  return all != 0;
}

}  // namespace etch::detail::math
