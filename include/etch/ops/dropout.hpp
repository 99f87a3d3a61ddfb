#pragma once

#include <etch/detail/expression/make.hpp>
#include <etch/dsl/formulas/layers.hpp>
#include <etch/nn/mode.hpp>

namespace etch {

namespace detail {

template <class Input, class Mode>
constexpr auto check_dropout() {
  using Types = decltype(check_elements<Domain::real, Input>());
  constexpr bool mode = IsMode<Mode>;
  constexpr bool draws = !std::is_same_v<Mode, nn::Training>;
  static_assert(mode, "dropout: its last argument is a mode, nn::training(rng) or nn::inference");
  static_assert(draws, "dropout: training needs a generator; pass nn::training(rng)");
  return std::conditional_t<(Types::value && mode && draws), ShapeOf<Input>, InvalidExtents>{};
}

[[noreturn]] void dropout_needs_a_probability_from_0_to_1(double p);

template <auto... E, class X, class Mode>
constexpr auto apply_dropout(Extents<E...> /*checked*/, const X& input, double p, Mode mode) {
  if (!(p >= 0 && p <= 1)) dropout_needs_a_probability_from_0_to_1(p);
  if constexpr (!Extents<E...>::valid) {
    return Tensor<typename X::Element, E...>{};
  } else if constexpr (!Mode::is_training) {
    return input;
  } else {
    const TensorOf<X> x = eval(input);
    return make(
        CheckedLike<X, Extents<E...>, dsl::dropout>{}, x,
        uniform<TensorWith<Computed<typename X::Element>, ShapeOf<X>>>(mode.rng, sizes_of(x)), p,
        p < 1 ? 1 / (1 - p) : 0);
  }
}

}  // namespace detail

/// In `nn::training(rng)`, zeroes each element with probability `p` and divides the rest by 1 - p.
/// That is one draw. In `nn::inference` it gives `x`.
template <Expression X, class Mode>
constexpr auto dropout(const X& x, double p, Mode mode) {
  return detail::apply_dropout(detail::check_dropout<detail::Spec<X>, Mode>(), x, p, mode);
}

}  // namespace etch
