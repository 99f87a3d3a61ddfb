#pragma once

#include <etch/kernels/dtype.hpp>

namespace etch::detail::cuda {

/// Calls `f` with a zero of an integer type as large as `type`. What only moves elements needs a
/// kernel for each size, and not for each type.
template <class F>
auto with_bits_of(DType type, const F& f) {
  const int size = size_of(type);
  if (size == 1) return f(std::uint8_t{});
  if (size == 2) return f(std::uint16_t{});
  return size == 4 ? f(std::uint32_t{}) : f(std::uint64_t{});
}

/// Calls `f` with a zero of each of a copy's two types: one twice, or `float` and a 16-bit real.
template <class F>
auto with_copied_types(DType from, DType to, const F& f) {
  using Narrow = TypeSet<DType::bf16, DType::f16>;
  if (from == to) return with_bits_of(to, [&](auto bits) { return f(bits, bits); });
  if (from == DType::f32) return Narrow::visit(to, [&](auto narrow) { return f(0.0F, narrow); });
  return Narrow::visit(from, [&](auto narrow) { return f(narrow, 0.0F); });
}

}  // namespace etch::detail::cuda
