// `scan`: a loop whose body is compiled once.
#pragma once

#include <etch/detail/trace/steps.hpp>

namespace etch {

/// `scan` walks from the last position to the first. Its results keep their positions.
struct Reverse {};

namespace detail {

template <class Parameters, class Given>
struct CarryIn {
  using Type = Owned<typename Deduce<Given>::Type>;
};

/// The carry has the type that the body declares.
template <class First, class Second, class Given>
struct CarryIn<TypeList<First, Second>, Given> {
  using Type = Owned<First>;
};

template <class F, class Start, class Xs>
using CarryOf =
    typename CarryIn<decltype(parameters_of<F, const Start&, const typename Rows<Xs>::Type&>()),
                     const Start&>::Type;

/// The two parts of what a body returns.
template <class Returned>
struct StepResult {
  static constexpr bool is_pair = false;
  using Next = Tensor<float, Invalid{}>;
  using Each = Next;
};

template <template <class...> class Pair, class First, class Second>
  requires is_tuple<Pair<First, Second>>
struct StepResult<Pair<First, Second>> {
  static constexpr bool is_pair = true;
  using Next = First;
  using Each = Second;
};

template <class Carry, class Start, class Result, class... Options>
constexpr auto check_scan() {
  constexpr bool known = sizeof...(Options) <= 1 && (std::is_same_v<Options, Reverse> && ...);
  constexpr bool paired = StepResult<Result>::is_pair;
  constexpr bool starts = converts_to<Carry, Start>;
  constexpr bool continues = !paired || converts_to<Carry, typename StepResult<Result>::Next>;
  static_assert(known, "scan: its only option is Reverse");
  static_assert(paired, "scan: the body returns std::pair{next carry, result}");
  static_assert(starts,
                "scan: the first carry's shape or type is not the body's first parameter's");
  static_assert(continues || !starts,
                "scan: the next carry's shape or type is not the first one's");
  return std::bool_constant<(known && paired && starts && continues)>{};
}

template <class Carry, class Y, class F, class Start, class Xs>
constexpr auto scan_checked(const F& f, const Start& start, const Xs& xs, Walk walk,
                            bool may_assign) {
  std::pair<Carry, typename Stacks<Y, Xs>::Type> result;
  typename Rows<Xs>::Type x;
  Y y;
  const Leaves carries(result.first);
  const Leaves each(y);
  assign_tree<Carry>(carries.all(), start);
  const auto step = [&] {
    const auto returned = call_owned(f, result.first, std::as_const(x));
    assign_tree<Carry>(carries.all(), std::get<0>(returned));
    assign_tree<Y>(each.all(), std::get<1>(returned));
  };
  walk_steps(
      step, walk, may_assign,
      {carries.all(), Leaves(x).all(), each.all(), Leaves(xs).all(), Leaves(result.second).all()});
  return duplicate(result);
}

}  // namespace detail

/// Calls `f(carry, x)` for each position `x` of axis 0 of `xs`. That returns `{next carry, y}`, and
/// this gives `{the last carry, each y stacked}`. The carry is a tree. `xs` and `y` are tensors, or
/// tuples, pairs and arrays of them.
///
/// What `f` captures is differentiated, but it must not assign that: an `Rng` or a `State` goes in
/// the carry. Option: `Reverse`.
template <class... Options, class F, class Start, class Sequences>
constexpr auto scan(const F& f, const Start& carry, const Sequences& xs) {
  using namespace detail;
  using Xs = Owned<Sequences>;
  using Failed = std::pair<Tensor<float, Invalid{}>, Tensor<float, Invalid{}>>;
  if constexpr (!decltype(check_sequences<Xs>())::value) {
    return Failed{};
  } else {
    using Carry = CarryOf<F, Start, Xs>;
    using Result =
        Owned<decltype(f(std::declval<Carry&>(), std::declval<const typename Rows<Xs>::Type&>()))>;
    using Y = typename StepResult<Result>::Each;
    if constexpr (decltype(check_scan<Carry, Owned<Start>, Result, Options...>())::value &&
                  TreeCheck<Carry>::value && decltype(check_stackable<Y>())::value) {
      return scan_checked<Carry, Y>(f, carry, recast<Xs>(xs),
                                    sizeof...(Options) > 0 ? Walk::backward : Walk::forward,
                                    !Captureless<F>);
    } else {
      return Failed{};
    }
  }
}

}  // namespace etch
