// Polynomials in names, with whole coefficients. Equal ones have equal terms in one order.
#pragma once

#include <etch/dsl/graph/dim.hpp>

namespace etch::detail::advice {

// Not constexpr, so a call stops the compiler, whose message quotes it.
inline void an_extent_has_at_most_32_terms_of_8_factors_when_it_is_multiplied_out() {}

}  // namespace etch::detail::advice

namespace etch::detail::dsl {

/// A number times some names, which are in rising order.
struct Term {
  static constexpr int max_degree = 8;

  Index scale;
  int degree;
  NameId factors[max_degree];

  constexpr void multiply_by(NameId name) {
    if (degree == max_degree)
      advice::an_extent_has_at_most_32_terms_of_8_factors_when_it_is_multiplied_out();
    int k = degree++;
    for (; k > 0 && factors[k - 1] > name; --k) factors[k] = factors[k - 1];
    factors[k] = name;
  }

  /// Negative if it comes before the other, and 0 if they have the same names. A product keeps
  /// this order, as long division needs.
  [[nodiscard]] constexpr Index compare(const Term& other) const {
    if (degree != other.degree) return other.degree - degree;
    for (int k = 0; k < degree; ++k) {
      if (factors[k] != other.factors[k]) return factors[k] - other.factors[k];
    }
    return 0;
  }

  /// The exact quotient, or one with the scale 0.
  [[nodiscard]] constexpr Term over(const Term& other) const {
    Term quotient{scale / other.scale, 0, {}};
    int cancelled = 0;
    for (int k = 0; k < degree; ++k) {
      if (cancelled < other.degree && factors[k] == other.factors[cancelled]) {
        ++cancelled;
      } else {
        quotient.multiply_by(factors[k]);
      }
    }
    return cancelled == other.degree && scale % other.scale == 0 ? quotient : Term{};
  }
};

struct Polynomial {
  static constexpr int max_terms = 32;

  int count;
  Term terms[max_terms];

  constexpr void add(const Term& term) {
    if (term.scale == 0) return;
    int at = 0;
    while (at < count && terms[at].compare(term) < 0) ++at;
    if (at < count && terms[at].compare(term) == 0) {
      terms[at].scale += term.scale;
      if (terms[at].scale != 0) return;
      for (--count; at < count; ++at) terms[at] = terms[at + 1];
      return;
    }
    if (count == max_terms)
      advice::an_extent_has_at_most_32_terms_of_8_factors_when_it_is_multiplied_out();
    for (int k = count++; k > at; --k) terms[k] = terms[k - 1];
    terms[at] = term;
  }

  /// Adds `other` times `factor`.
  constexpr void add(const Polynomial& other, const Term& factor) {
    for (int k = 0; k < other.count; ++k) {
      Term term = other.terms[k];
      term.scale *= factor.scale;
      for (int j = 0; j < factor.degree; ++j) term.multiply_by(factor.factors[j]);
      add(term);
    }
  }

  friend constexpr Polynomial operator*(const Polynomial& a, const Polynomial& b) {
    Polynomial product{};
    for (int k = 0; k < b.count; ++k) product.add(a, b.terms[k]);
    return product;
  }
};

constexpr Term number_term(Index number) { return {number, 0, {}}; }

}  // namespace etch::detail::dsl
