// What the derived names mean.
//
// A `Dim` is a polynomial of one term, and has no divisor. Layouts are proved at one nominal size,
// which is sound only for polynomials: h / 2 equals (h - 1) / 2 at every odd h. So any other extent
// is a name of its own, whose definition each call evaluates.
#pragma once

#include <etch/dsl/graph/shape.hpp>

namespace etch::detail::dsl {

// NOLINTNEXTLINE(performance-enum-size): it fills a word of a definition.
enum class Operation : Index { sum, product, quotient };

/// A quotient rounds down, and its `right` is a number from 2 up.
struct Definition {
  static constexpr int word_count = 8;

  NameId name;
  Operation operation;
  Dim left;
  Dim right;

  friend constexpr bool operator==(const Definition&, const Definition&) = default;
};

/// Definitions as words, each after those that it uses.
struct Definitions {
  const Index* words = nullptr;
  int size = 0;

  [[nodiscard]] constexpr int count() const { return size / Definition::word_count; }

  constexpr Definition operator[](int k) const {
    const Index* w = words + Index{Definition::word_count} * k;
    return {w[0], static_cast<Operation>(w[1]), {w[2], w[3], w[4]}, {w[5], w[6], w[7]}};
  }

  /// `count()` if the name has none.
  [[nodiscard]] constexpr int find(NameId name) const {
    int at = 0;
    while (at < size && words[at] != name) at += Definition::word_count;
    return at / Definition::word_count;
  }

  [[nodiscard]] constexpr Definition of(NameId name) const { return (*this)[find(name)]; }
};

/// Distinct names that are not derived, in order of appearance. A tensor stores a size for each.
struct Names {
  int count;
  NameId ids[max_rank * max_factors];

  [[nodiscard]] constexpr int find(NameId id) const {
    int k = 0;
    while (k < count && ids[k] != id) ++k;
    return k;
  }

  [[nodiscard]] constexpr bool has(NameId id) const { return find(id) < count; }

  /// Adds those that an extent depends on.
  constexpr void add(const Dim& dim, Definitions definitions) {
    for (int k = 0; dim.names > 0 && dim.name(k) != 0; ++k) {
      if (is_derived(dim.name(k))) {
        const Definition definition = definitions.of(dim.name(k));
        add(definition.left, definitions);
        add(definition.right, definitions);
      } else if (!has(dim.name(k))) {
        ids[count++] = dim.name(k);
      }
    }
  }
};

constexpr Names names_of(const Shape& shape, Definitions definitions) {
  Names names{};
  for (int axis = 0; axis < shape.rank; ++axis) names.add(shape.dims[axis], definitions);
  return names;
}

/// An extent's size, which may be negative. `size_of(name)` serves the names that are not derived.
template <class Lookup, class Multiply>
constexpr Index evaluate(const Dim& dim, Definitions definitions, const Lookup& size_of,
                         const Multiply& multiply) {
  Index product = dim.scale;
  for (int k = 0; dim.names > 0 && dim.name(k) != 0; ++k) {
    if (!is_derived(dim.name(k))) {
      product = multiply(product, size_of(dim.name(k)));
      continue;
    }
    const Definition definition = definitions.of(dim.name(k));
    const Index a = evaluate(definition.left, definitions, size_of, multiply);
    const Index b = evaluate(definition.right, definitions, size_of, multiply);
    product = multiply(product, definition.operation == Operation::sum       ? a + b
                                : definition.operation == Operation::product ? multiply(a, b)
                                                                             : floor_div(a, b));
  }
  return product + dim.offset;
}

}  // namespace etch::detail::dsl
