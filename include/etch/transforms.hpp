// Derivatives of functions of trees. They nest to any order. Under `jit` the function may capture,
// and its captures are constants; outside, it must be captureless, and compiles itself.
#pragma once

#include <etch/detail/trace/differentiate.hpp>

namespace etch {

namespace detail {

/// How a transform calls `F`: as `F` declares, except that it works on a copy of the first
/// argument, which may therefore be const.
template <class F, class Parameters, class Arguments>
struct Signature {
  using Checked = Parameters;
  using Value = Tensor<float, Invalid{}>;
  using Point = Value;
};

template <class F, class X, class... Rest, class A, class... Others>
  requires(sizeof...(Rest) == sizeof...(Others))
struct Signature<F, TypeList<X, Rest...>, TypeList<A, Others...>> {
  using Point = std::conditional_t<may_assign<X, A>(), X, const X>;
  using Checked = TypeList<Point, Rest...>;
  using Value = ValueOf<F, X, Rest...>;

  template <Mode M, class Part = Whole, class Seed>
  static constexpr Transformed<M, Part, Value, X> run(const F& f, const Seed& seed,
                                                      std::remove_reference_t<A>& x,
                                                      std::remove_reference_t<Others>&... rest) {
    if constexpr (decltype(check_tree<FlawOf<X, Value>>())::value) {
      return transform<M, Part>(f, seed, as_lvalue<Point>(pass<Point>(x)),
                                as_lvalue<Rest>(pass<Rest>(rest))...);
    }
    return {};  // the check has failed
  }
};

template <class F, class... Args>
using SignatureOf = Signature<F, decltype(parameters_of<F, Args...>()), TypeList<Args...>>;

template <Mode M, class Part, class F, class... Args>
using ResultOf = Transformed<M, Part, typename SignatureOf<F, Args...>::Value,
                             typename SignatureOf<F, Args...>::Point>;

/// A signature's parameters, and then that of a tangent or a cotangent.
template <class Signature, class Seed>
using With = decltype(typename Signature::Checked{} & TypeList<Seed>{});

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
  constexpr bool scalar = RealElement<typename Describe<Returned>::Element> &&
                          std::is_same_v<Returned, Scalar<typename Describe<Returned>::Element>>;
  constexpr bool accepted = scalar || !SpecShape<Returned>::valid;
  static_assert(accepted, "grad: the function must return a real scalar; or use vjp");
  return std::bool_constant<scalar>{};
}

template <class Chosen>
constexpr auto check_part() {
  constexpr bool refers = refers_to_writable<Chosen>;
  static_assert(refers, "grad: the part must refer into its argument, as std::tie(net.head) does");
  return std::bool_constant<refers>{};
}

/// What `grad` and `value_and_grad` return.
template <Mode M, class F, class Part = Whole>
struct Gradient {
  [[no_unique_address]] F function;

  // The result type is spelled out: `auto` would make compiling itself a cycle.
  template <class... Args>
  constexpr std::conditional_t<
      false,
      decltype(std::declval<const Probe<F>&>()(
          std::declval<std::remove_const_t<typename Deduce<Args>::Type>&>()...)),
      ResultOf<M, Part, F, Args...>>
  operator()(Args&&... arguments) const {
    using S = SignatureOf<F, Args...>;
    if constexpr (CallCheck<typename S::Checked, TypeList<Args...>>::value) {
      if constexpr (decltype(check_objective<
                             typename Objective<typename S::Value>::Type>())::value &&
                    decltype(check_part<PartOf<Part, typename S::Point>>())::value) {
        return S::template run<M, Part>(function, Nothing{}, arguments...);
      }
    }
    return {};  // a check has failed
  }
};

template <Mode M, class F, class Part>
struct Innermost<Gradient<M, F, Part>> : Innermost<F> {};

}  // namespace detail

/// The function that gives the gradient of a scalar function in its first argument, a tree. The
/// gradient has that tree's type, with zeros for integers and `State`.
template <class F>
constexpr detail::Gradient<detail::Mode::gradient, F> grad(F function) {
  return {function};
}

/// Like `grad(f)`, for a part of the first argument alone; nothing is computed for the rest. With
/// `part = [](auto& net) { return std::tie(net.head); }`, the gradient is a `std::tuple<Head>`.
template <class F, detail::Captureless Part>
constexpr detail::Gradient<detail::Mode::gradient, F, Part> grad(F function, Part /*part*/) {
  return {function};
}

/// Like `grad`, but gives `{value, gradient}`. If the function returns a pair or tuple
/// `{value, extra}`, this gives `{{value, extra}, gradient}`.
template <class F>
constexpr detail::Gradient<detail::Mode::value_and_gradient, F> value_and_grad(F function) {
  return {function};
}

/// Like `grad(f, part)`, but gives `{value, gradient}`.
template <class F, detail::Captureless Part>
constexpr detail::Gradient<detail::Mode::value_and_gradient, F, Part> value_and_grad(
    F function, Part /*part*/) {
  return {function};
}

/// Gives `{f(x, rest...), the cotangent times the Jacobian in x}`.
template <class F, class X, class Seed, class... Rest>
constexpr detail::ResultOf<detail::Mode::reverse, detail::Whole, F, X, Rest...> vjp(
    const F& f, X&& x, const Seed& cotangent, Rest&&... rest) {
  using namespace detail;
  using S = SignatureOf<F, X, Rest...>;
  using Wanted = const Owned<typename S::Value>;
  if constexpr (CallCheck<With<S, Wanted>, TypeList<X, Rest..., Seed>>::value) {
    return S::template run<Mode::reverse>(f, pass<Wanted>(cotangent), x, rest...);
  }
  return {};  // the check has failed
}

/// Gives `{f(x, rest...), the Jacobian in x times the tangent}`.
template <class F, class X, class Seed, class... Rest>
constexpr detail::ResultOf<detail::Mode::forward, detail::Whole, F, X, Rest...> jvp(
    const F& f, X&& x, const Seed& tangent, Rest&&... rest) {
  using namespace detail;
  using S = SignatureOf<F, X, Rest...>;
  using Wanted = const Owned<typename S::Point>;
  if constexpr (CallCheck<With<S, Wanted>, TypeList<X, Rest..., Seed>>::value) {
    return S::template run<Mode::forward>(f, pass<Wanted>(tangent), x, rest...);
  }
  return {};  // the check has failed
}

}  // namespace etch
