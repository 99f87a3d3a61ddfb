#pragma once

#include <etch/dsl/formulas/multinomial.hpp>
#include <etch/options.hpp>
#include <etch/random.hpp>

namespace etch {
namespace detail {

template <class Weights, int Count, class... Options>
constexpr auto check_multinomial() {
  using Types = decltype(check_elements<Domain::real, Weights>());
  using Rule = Infer<dsl::multinomial_rule, ShapeOf<Weights>, Ints<Count>, SettingsOf<Options...>>;
  static_assert(Rule::avoids(ShapeError::option), "multinomial: its only option is Replacement");
  static_assert(Rule::avoids(ShapeError::rank), "multinomial: the weights have 1 to 7 axes");
  static_assert(Rule::avoids(ShapeError::option_value),
                "multinomial: it draws at least once, and without Replacement at most once for "
                "each category");
  return ResultShape<Rule, Types>{};
}

template <bool Replaces, class Shape, class X>
constexpr auto draw_categories(Shape /*checked*/, const X& weights, Rng& rng) {
  if constexpr (!Shape::valid) {
    return Tensor<std::int64_t, Invalid{}>{};
  } else {
    using Chances = TensorWith<double, std::conditional_t<Replaces, Shape, ShapeOf<X>>>;
    using Draw = Formula<either<Replaces>(dsl::draw_with_replacement, dsl::draw_distinct), Shape>;
    Rng advanced = rng;  // a call that throws leaves the generator as it was
    auto drawn = eval(make(Checked<Draw, double, std::int64_t, Shape>{}, weights,
                           uniform<Chances>(advanced, sizes_of(weights))));
    rng = advanced;
    return drawn;
  }
}

}  // namespace detail

/// Draws `Count` categories for each row of weights [..., categories], as int64 [..., Count]. The
/// weights need not add up to 1. That is one draw of the generator. Throws if a weight is negative
/// or not finite, or if too few are above 0. Option: `Replacement`.
template <int Count = 1, class... Options, Expression X>
constexpr auto multinomial(const X& weights, Rng& rng) {
  using namespace detail;
  return draw_categories<(sizeof...(Options) > 0)>(check_multinomial<Spec<X>, Count, Options...>(),
                                                   eval(weights), rng);
}

}  // namespace etch
