// The size of one axis: a number, or a multiple of a product of run-time names plus a number.
#pragma once

#include <cstdint>
#include <etch/kernels/config.hpp>

namespace etch::detail::dsl {

/// A run-time extent's name, hashed to `name_bits` bits. Never 0.
using NameId = Index;

inline constexpr int name_bits = 21;
inline constexpr NameId name_mask = (NameId{1} << name_bits) - 1;

/// A derived name stands for a sum, a product or a quotient of other extents; see definitions.hpp.
inline constexpr NameId derived_bit = NameId{1} << (name_bits - 1);

constexpr bool is_derived(NameId name) { return (name & derived_bit) != 0; }

/// The most names in the product of one `Dim`.
inline constexpr int max_factors = 3;

/// `scale * (product of names) + offset`.
struct Dim {
  Index offset;
  Index scale;
  Index names;  // ids in rising order from the low bits; 0 if static; -1 if not expressible

  [[nodiscard]] constexpr bool is_static() const { return names == 0; }
  [[nodiscard]] constexpr bool is_valid() const { return names >= 0; }
  [[nodiscard]] constexpr bool is(Index size) const { return names == 0 && offset == size; }
  /// Factor number `k`, or 0 past the last.
  [[nodiscard]] constexpr NameId name(int k) const { return names >> (k * name_bits) & name_mask; }

  [[nodiscard]] constexpr bool has_derived_name() const {
    return is_derived(name(0)) || is_derived(name(1)) || is_derived(name(2));
  }

  friend constexpr bool operator==(const Dim& a, const Dim& b) {
    return a.offset == b.offset && a.names == b.names && a.scale == b.scale;
  }
};

inline constexpr Dim invalid_dim{0, 0, -1};

constexpr Dim fixed(Index size) { return {size, 0, 0}; }
constexpr Dim named(NameId name) { return {0, 1, name}; }

/// Whether a size is static, and less than `least`.
constexpr bool is_below(const Dim& size, Index least) {
  return size.is_static() && size.offset < least;
}

constexpr Dim operator+(const Dim& a, const Dim& b) {
  if (!a.is_valid() || !b.is_valid()) return invalid_dim;
  if (a.names != b.names && a.names != 0 && b.names != 0) return invalid_dim;
  const Index scale = a.scale + b.scale;
  return {a.offset + b.offset, scale, scale == 0 ? 0 : a.names | b.names};
}

constexpr Dim operator-(const Dim& a, const Dim& b) {
  return a + Dim{-b.offset, -b.scale, b.names};
}

constexpr Dim operator*(const Dim& a, const Dim& b) {
  if (!a.is_valid() || !b.is_valid()) return invalid_dim;
  if (a.is(0) || b.is(0)) return fixed(0);
  if (a.is_static()) return {a.offset * b.offset, a.offset * b.scale, b.names};
  if (b.is_static()) return {b.offset * a.offset, b.offset * a.scale, a.names};
  if (a.offset != 0 || b.offset != 0) return invalid_dim;
  Index names = 0;
  for (int i = 0, j = 0; a.name(i) != 0 || b.name(j) != 0;) {
    const int place = i + j;
    if (place == max_factors) return invalid_dim;
    const bool first = b.name(j) == 0 || (a.name(i) != 0 && a.name(i) < b.name(j));
    names |= (first ? a.name(i++) : b.name(j++)) << (place * name_bits);
  }
  return {0, a.scale * b.scale, names};
}

/// The exact quotient, or an invalid size.
constexpr Dim operator/(const Dim& a, const Dim& b) {
  if (!a.is_valid() || !b.is_valid() || b.is(0)) return invalid_dim;
  if (b.is_static()) {
    if (a.offset % b.offset != 0 || a.scale % b.offset != 0) return invalid_dim;
    return {a.offset / b.offset, a.scale / b.offset, a.names};
  }
  Dim quotient = fixed(a.scale / b.scale);
  for (int i = 0, j = 0; a.name(i) != 0; ++i) {
    if (a.name(i) == b.name(j)) {
      ++j;
    } else {
      quotient = quotient * named(a.name(i));
    }
  }
  return quotient * b == a ? quotient : invalid_dim;
}

}  // namespace etch::detail::dsl
