// Arithmetic on run-time sizes, and their text in messages.
#pragma once

#include <algorithm>
#include <etch/dsl/graph/definitions.hpp>
#include <etch/error.hpp>
#include <functional>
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

using NameText = std::function<std::string(dsl::NameId)>;

/// As "[batch, 3, (height + 1) / 2]".
std::string formulas_text(const dsl::Shape& shape, dsl::Definitions definitions,
                          const NameText& text_of);

/// As "[2, 3]".
inline std::string list_text(std::span<const Index> numbers) {
  std::string text = "[";
  for (const Index number : numbers) text += (text.size() > 1 ? ", " : "") + std::to_string(number);
  return text + "]";
}

}  // namespace etch::detail
