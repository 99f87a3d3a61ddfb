// Arithmetic on any extents. Where a result is more than a `Dim` holds, it defines a derived name.
//
// Results are canonical, so equal formulas give equal `Dim`s. Products of sums are multiplied out,
// and a quotient is reduced by these identities:
//
//     (x + k b) / b = x / b + k,
//     (g x + a) / (g b) = (x + a / g) / b,
//     (x / b + c) / d = (x + b c) / (b d).
#pragma once

#include <etch/dsl/graph/definitions.hpp>
#include <etch/dsl/graph/polynomial.hpp>
#include <etch/dsl/graph/vector.hpp>
#include <initializer_list>

namespace etch::detail::advice {

// Not constexpr, so a call stops the compiler, whose message quotes it.
inline void two_extents_have_the_same_hash_so_rename_one_of_the_tags() {}

}  // namespace etch::detail::advice

namespace etch::detail::dsl {

class Algebra {
 public:
  /// They are valid until the next result.
  [[nodiscard]] constexpr Definitions definitions() const { return {words_.data, words_.size}; }

  /// Takes in definitions that were made elsewhere.
  constexpr void adopt(Definitions others) {
    for (int k = 0; k < others.count(); ++k) enter(others[k]);
  }

  constexpr Dim add(const Dim& a, const Dim& b) {
    if (const Dim sum = a + b; sum.is_valid() && !sum.has_derived_name()) return sum;
    Polynomial sum = expand(a);
    sum.add(expand(b), number_term(1));
    return fold(sum);
  }

  constexpr Dim subtract(const Dim& a, const Dim& b) { return add(a, b * fixed(-1)); }

  constexpr Dim multiply(const Dim& a, const Dim& b) {
    if (const Dim product = a * b; product.is_valid() && !product.has_derived_name())
      return product;
    return fold(expand(a) * expand(b));
  }

  /// It rounds down. The divisor is positive.
  constexpr Dim divide(const Dim& a, Index divisor) {
    return a.is_static() ? fixed(floor_div(a.offset, divisor)) : fold(quotient(expand(a), divisor));
  }

  /// Invalid if there is a remainder at some sizes.
  constexpr Dim divide_exactly(const Dim& a, const Dim& b) {
    if (b.is_static()) return a / b;
    Polynomial rest = expand(a);
    const Polynomial divisor = expand(b);
    Polynomial result{};
    while (rest.count > 0) {
      Term term = rest.terms[0].over(divisor.terms[0]);
      if (term.scale == 0) return invalid_dim;
      result.add(term);
      term.scale = -term.scale;
      rest.add(divisor, term);
    }
    return fold(result);
  }

  /// For what the operators of `Dim` gave.
  constexpr Dim canonical(const Dim& a) { return a.has_derived_name() ? fold(expand(a)) : a; }

  /// The number of elements in axes [first, last).
  constexpr Dim count(const Shape& shape, int first, int last) {
    Dim product = fixed(1);
    for (int axis = first; axis < last; ++axis) product = multiply(product, shape.dims[axis]);
    return product;
  }

 private:
  static constexpr Index common_factor(Index a, Index b) {
    return b == 0 ? (a < 0 ? -a : a) : common_factor(b, a % b);
  }

  constexpr void enter(const Definition& definition) {
    const Definitions known = definitions();
    if (const int k = known.find(definition.name); k < known.count()) {
      if (known[k] != definition)
        advice::two_extents_have_the_same_hash_so_rename_one_of_the_tags();
      return;
    }
    words_.push(definition.name);
    words_.push(static_cast<Index>(definition.operation));
    for (const Dim& dim : {definition.left, definition.right}) {
      for (const Index word : {dim.offset, dim.scale, dim.names}) words_.push(word);
    }
  }

  /// The name is a hash of its definition, so it is the same wherever it is made.
  constexpr Dim define(Operation operation, const Dim& left, const Dim& right) {
    auto hash = static_cast<std::uint64_t>(operation) + 1;
    for (const Dim& dim : {left, right}) {
      for (const Index word : {dim.offset, dim.scale, dim.names}) {
        hash = (hash ^ static_cast<std::uint64_t>(word)) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 29;
      }
    }
    const NameId name = derived_bit | static_cast<NameId>(hash >> (65 - name_bits));
    enter({name, operation, left, right});
    return named(name);
  }

  [[nodiscard]] constexpr bool is_quotient(NameId name) const {
    return is_derived(name) && definitions().of(name).operation == Operation::quotient;
  }

  /// Its factors are quotients, and names that are not derived.
  [[nodiscard]] constexpr Polynomial expand(const Dim& dim) const {
    Polynomial result{};
    result.add(number_term(dim.scale));
    for (int k = 0; dim.name(k) != 0; ++k) {
      Polynomial factor{1, {{1, 1, {dim.name(k)}}}};
      if (is_derived(dim.name(k)) && !is_quotient(dim.name(k))) {
        const Definition definition = definitions().of(dim.name(k));
        factor = expand(definition.left);
        if (definition.operation == Operation::product) factor = factor * expand(definition.right);
        if (definition.operation == Operation::sum)
          factor.add(expand(definition.right), number_term(1));
      }
      result = result * factor;
    }
    result.add(number_term(dim.offset));
    return result;
  }

  constexpr Dim fold(const Term& term) {
    Dim product = fixed(1);
    for (int k = 0; k < term.degree; ++k) {
      const Dim factor = named(term.factors[k]);
      const Dim joined = product * factor;
      product = joined.is_valid() ? joined : define(Operation::product, product, factor);
    }
    return product * fixed(term.scale);
  }

  /// A sum's name leaves out its number and its common factor, and has its added terms first.
  constexpr Dim fold(const Polynomial& polynomial) {
    int count = polynomial.count;
    const bool shifted = count > 0 && polynomial.terms[count - 1].degree == 0;
    const Dim shift = fixed(shifted ? polynomial.terms[--count].scale : 0);
    Index common = 0;
    for (int k = 0; k < count; ++k) common = common_factor(polynomial.terms[k].scale, common);
    Dim sum = fixed(0);
    for (const bool added : {true, false}) {
      for (int k = 0; k < count; ++k) {
        Term term = polynomial.terms[k];
        if ((term.scale > 0) != added) continue;
        term.scale /= common;
        const Dim next = fold(term);
        sum = sum.is(0) ? next : define(Operation::sum, sum, next);
      }
    }
    return sum * fixed(common) + shift;
  }

  constexpr Polynomial quotient(const Polynomial& dividend, Index divisor) {
    Polynomial whole{};
    Polynomial rest{};
    Index shift = 0;
    Index common = divisor;
    for (int k = 0; k < dividend.count; ++k) {
      Term term = dividend.terms[k];
      if (term.degree == 0 || term.scale % divisor == 0) {
        const Index times = floor_div(term.scale, divisor);
        shift += term.scale - times * divisor;
        term.scale = times;
        whole.add(term);
      } else {
        rest.add(term);
        common = common_factor(term.scale, common);
      }
    }
    if (rest.count == 0) return whole;
    for (int k = 0; k < rest.count; ++k) rest.terms[k].scale /= common;
    shift /= common;
    divisor /= common;
    const Term first = rest.terms[0];
    if (rest.count == 1 && first.scale == 1 && first.degree == 1 && is_quotient(first.factors[0])) {
      const Definition inner = definitions().of(first.factors[0]);
      const Index by = inner.right.offset;
      whole.add(quotient(expand(inner.left + fixed(by * shift)), by * divisor), number_term(1));
    } else {
      whole.add(
          {1, 1, {define(Operation::quotient, fold(rest) + fixed(shift), fixed(divisor)).names}});
    }
    return whole;
  }

  Vector<Index> words_;
};

}  // namespace etch::detail::dsl
