#pragma once

#include <etch/detail/trace/optimizer.hpp>
#include <etch/ops/reduce.hpp>

namespace etch {

namespace detail {

template <class T>
constexpr bool has_double_parameter() {
  if constexpr (is_tensor<T>) {
    return !is_state<T> && std::is_same_v<typename T::Element, double>;
  } else {
    return []<class... Children>(TypeList<Children...>) {
      return (has_double_parameter<Children>() || ...);
    }(child_types<T>());
  }
}

}  // namespace detail

namespace optim {

/// Scales a tree of gradients so that their joint Euclidean norm is at most `max_norm`, a number or
/// a scalar. Gives the norm that they had: a double if any of them is, and otherwise a float.
template <class Gradients, detail::Operand Limit>
constexpr auto clip_grad_norm(Gradients&& gradients, const Limit& max_norm) {
  static_assert(detail::refers_to_writable<Gradients>,
                "clip_grad_norm: it needs the gradients themselves, not const and not a copy");
  Scalar<double> squares;
  for_each_parameter([&](const auto& g) { squares += cast<double>(sum(square(g))); }, gradients);
  const Scalar<double> norm = sqrt(squares);
  Scalar<double> limit;
  if constexpr (Expression<Limit>) {
    limit = cast<double>(max_norm);
  } else {
    if (!(max_norm >= 0)) throw Error("clip_grad_norm: max_norm must be at least 0");
    limit = max_norm;
  }
  const Scalar<double> factor = minimum(limit / (norm + 1e-6), 1);
  const auto scale = [&]<class X>(X& g) {
    using T = typename X::Element;
    if constexpr (detail::Real16<T>) {
      g = cast<T>(cast<float>(g) * cast<float>(factor));
    } else {
      g *= cast<T>(factor);
    }
  };
  for_each_parameter(scale, gradients);
  constexpr bool wide = detail::has_double_parameter<std::remove_cvref_t<Gradients>>();
  return eval(cast<std::conditional_t<wide, double, float>>(norm));
}

}  // namespace optim

}  // namespace etch
