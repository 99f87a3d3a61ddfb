// `autocast`: a function of floats whose large values are stored in 16 bits.
#pragma once

#include <etch/checkpoint.hpp>
#include <etch/detail/trace/differentiate.hpp>

namespace etch {
namespace detail {

template <class T>
constexpr auto check_autocast() {
  static_assert(std::bool_constant<Real16<T>>::value, "autocast: its type is bfloat16 or float16");
  return 0;
}

/// Traces `f` while the graph's products store their values as `T`.
template <class T, class F, class... P>
constexpr auto trace_autocast(const F& f, P&... arguments) {
  dsl::Graph* graph = nullptr;
  bool traced = false;
  (look_for_graph(arguments, graph, traced), ...);
  if (!traced) advice::pass_the_transform_an_argument_that_comes_from_an_argument_of_jit();
  const auto outside = std::exchange(graph->autocast, dtype_of<T>);
  auto result = call_owned(f, arguments...);
  graph->autocast = outside;
  return duplicate(result);
}

/// The same for a function without captures, which can then be compiled on its own.
template <class T, class F>
struct TracedAutocast {
  template <class... P>
  constexpr Returned<F, P...> operator()(P&... arguments) const {
    if constexpr (std::is_void_v<Returned<F, P...>>) {
      trace_autocast<T>(F{}, arguments...);
    } else {
      return trace_autocast<T>(F{}, arguments...);
    }
  }
};

/// What `autocast` returns.
template <class T, class F>
struct Autocasting {
  [[no_unique_address]] F function;

  template <class... Args>
  constexpr auto operator()(Args&&... arguments) const {
    return call(computed(arguments)...);
  }

 private:
  template <class... P>
  [[nodiscard]] ETCH_LOCAL constexpr auto call(P&&... arguments) const {
    using Result = Returned<F, std::remove_reference_t<P>...>;
    if (!__builtin_is_constant_evaluated()) {
      if constexpr (Captureless<F> && (Tree<std::remove_reference_t<P>> && ...)) {
        using Source = Call<TracedAutocast<T, F>, 0, std::remove_reference_t<P>...>;
        return run_with_handles<Result>(RunOnce{&compiled<Source>}, arguments...);
      } else {
        advice::pass_captures_as_arguments();
      }
    }
    if constexpr (std::is_void_v<Result>) {
      trace_autocast<T>(function, arguments...);
    } else {
      return trace_autocast<T>(function, arguments...);
    }
  }
};

template <class T, class F>
struct Innermost<Autocasting<T, F>> : Innermost<F> {};

}  // namespace detail

/// The function `f`, but the operands and results of its products, convolutions and attention are
/// stored as `T`, and so is what is computed from those alone. Parameters, their gradients,
/// statistics and the loss stay `float`.
template <class T, class F>
constexpr detail::Autocasting<T, F> autocast(F function) {
  static_cast<void>(sizeof(detail::check_autocast<T>()));
  return {function};
}

}  // namespace etch
