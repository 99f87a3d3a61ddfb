// Derivatives of functions of trees. They nest to any order. Under `jit` the function may capture,
// and its captures are constants; outside, it must be captureless, and compiles itself.
#pragma once

#include <etch/detail/differentiate.hpp>

namespace etch {

namespace detail {

/// How a transform calls `F`: as `F` declares, except that it works on a copy of the first
/// argument, which may therefore be const.
template <class F, class Parameters, class Arguments>
struct Signature {
  using Checked = Parameters;
  using Value = Tensor<float, Invalid{}>;
  using Point = Value;
  using Flaw = void;
};

template <class F, class X, class... Rest, class A, class... Others>
  requires(sizeof...(Rest) == sizeof...(Others))
struct Signature<F, TypeList<X, Rest...>, TypeList<A, Others...>> {
  using Point = std::conditional_t<may_assign<X, A>(), X, const X>;
  using Checked = TypeList<Point, Rest...>;
  using Value = ValueOf<F, X, Rest...>;
  using Flaw = FlawOf<X, Value>;

  template <Mode M, class Seed>
  static constexpr Transformed<M, Value, X> run(const F& f, const Seed& seed,
                                                std::remove_reference_t<A>& x,
                                                std::remove_reference_t<Others>&... rest) {
    return transform<M>(f, seed, as_lvalue<Point>(pass<Point>(x)),
                        as_lvalue<Rest>(pass<Rest>(rest))...);
  }
};

template <class F, class... Args>
using SignatureOf = Signature<F, decltype(parameters_of<F, Args...>()), TypeList<Args...>>;

template <class Value>
struct Objective {
  using Type = Value;
};
template <class Value>
  requires is_tuple<Value>
struct Objective<Value> {
  using Type = std::tuple_element_t<0, Value>;
};

template <class Returned>
constexpr auto check_objective() {
  constexpr bool scalar =
      std::is_same_v<Returned, Scalar<float>> || std::is_same_v<Returned, Scalar<double>>;
  constexpr bool accepted = scalar || !SpecShape<Returned>::valid;
  static_assert(accepted, "grad: the function must return a float or double scalar; or use vjp");
  return std::bool_constant<scalar>{};
}

}  // namespace detail

/// What `grad` and `value_and_grad` return.
template <detail::Mode M, class F>
struct Gradient {
  [[no_unique_address]] F function;

  // The result type is spelled out: `auto` would make compiling itself a cycle.
  template <class... Args>
  constexpr detail::Transformed<M, typename detail::SignatureOf<F, Args...>::Value,
                                typename detail::SignatureOf<F, Args...>::Point>
  operator()(Args&&... arguments) const {
    using namespace detail;
    using S = SignatureOf<F, Args...>;
    if constexpr (decltype(check_call<typename S::Checked, TypeList<Args...>>())::value) {
      if constexpr (decltype(check_objective<typename Objective<typename S::Value>::Type>())::value) {
        if constexpr (decltype(check_tree<typename S::Flaw>())::value) {
          return S::template run<M>(function, Nothing{}, arguments...);
        }
      }
    }
    return {};  // a check has failed
  }
};

template <detail::Mode M, class F>
struct detail::Innermost<Gradient<M, F>> : Innermost<F> {};

/// The function that gives the gradient of a scalar function in its first argument, a tree. The
/// gradient has that tree's type, with zeros for integers and `State`.
template <class F>
constexpr Gradient<detail::Mode::gradient, F> grad(F function) {
  return {function};
}

/// Like `grad`, but gives `{value, gradient}`. If the function returns a pair or tuple
/// `{value, extra}`, this gives `{{value, extra}, gradient}`.
template <class F>
constexpr Gradient<detail::Mode::value_and_gradient, F> value_and_grad(F function) {
  return {function};
}

// The two differ only in the mode and in the type of the seed.
#define ETCH_PRODUCT(name, mode, Seed)                                                            \
  template <class F, class X, class Vector, class... Rest>                                        \
  constexpr detail::Transformed<detail::Mode::mode,                                               \
                                typename detail::SignatureOf<F, X, Rest...>::Value,               \
                                typename detail::SignatureOf<F, X, Rest...>::Point>               \
  name(const F& f, X&& x, const Vector& vector, Rest&&... rest) {                                 \
    using namespace detail;                                                                       \
    using S = SignatureOf<F, X, Rest...>;                                                         \
    using Wanted = const Owned<typename S::Seed>;                                                 \
    using Parameters = decltype(typename S::Checked{} & TypeList<Wanted>{});                      \
    if constexpr (decltype(check_call<Parameters, TypeList<X, Rest..., Vector>>())::value) {      \
      if constexpr (decltype(check_tree<typename S::Flaw>())::value) {                            \
        return S::template run<Mode::mode>(f, pass<Wanted>(vector), x, rest...);                  \
      }                                                                                           \
    }                                                                                             \
    return {};                                                                                    \
  }

/// `vjp(f, x, cotangent, rest...)` gives `{f(x, rest...), the cotangent times the Jacobian}`.
ETCH_PRODUCT(vjp, reverse, Value)

/// `jvp(f, x, tangent, rest...)` gives `{f(x, rest...), the Jacobian times the tangent}`.
ETCH_PRODUCT(jvp, forward, Point)

#undef ETCH_PRODUCT

}  // namespace etch
