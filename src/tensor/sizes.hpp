// Arithmetic on run-time sizes, and their text in messages.
#pragma once

#include <algorithm>
#include <etch/dsl/graph/dim.hpp>
#include <etch/error.hpp>
#include <span>
#include <string>

namespace etch::detail {

/// No array may have more elements. Its bytes, and sums of several, then fit in an `Index`.
inline constexpr Index max_elements = Index{1} << 48;

inline Index checked_product(Index a, Index b) {
  Index product = 0;
  if (__builtin_mul_overflow(a, b, &product) || product > max_elements) {
    throw Error("a tensor of " + std::to_string(a) + " times " + std::to_string(b) +
                " elements passes the limit of 2^48");
  }
  return product;
}

/// `size_of_name(id)` gives each name's size. The result may be negative.
template <class Lookup>
Index evaluate_dim(const dsl::Dim& dim, const Lookup& size_of_name) {
  Index product = dim.scale;
  for (int k = 0; dim.names > 0 && dim.name(k) != 0; ++k) {
    product = checked_product(product, size_of_name(dim.name(k)));
  }
  return product + dim.offset;
}

/// As "[2, 3]".
inline std::string list_text(std::span<const Index> numbers) {
  std::string text = "[";
  for (const Index number : numbers) text += (text.size() > 1 ? ", " : "") + std::to_string(number);
  return text + "]";
}

}  // namespace etch::detail
