// What a row of the table is.
#pragma once

#include <etch/etch.hpp>

namespace test {

using namespace etch;

template <auto... E>
struct Shape {};

template <class T, auto... E>
Tensor<T, E...> tensor_of(Shape<E...>);

template <class... Shapes>
struct Inputs {
  template <class T>
  using Of = std::tuple<decltype(tensor_of<T>(Shapes{}))...>;
};

template <class... Shapes>
constexpr Inputs<Shapes...> in(Shapes... /*shapes*/) {
  return {};
}

/// `Function` takes three tensors. Where there are fewer inputs, the last one repeats.
template <class In, class Function, int Order>
struct Row {
  static constexpr int order = Order;
  template <class T>
  using Point = typename In::template Of<T>;

  const char* name;

  template <class... Xs>
  static constexpr auto apply(const std::tuple<Xs...>& x) {
    constexpr std::size_t last = sizeof...(Xs) - 1;
    return Function{}(std::get<0>(x), std::get<(last > 0 ? 1 : 0)>(x), std::get<last>(x));
  }
};

template <int Order = 2, class In, class Function>
constexpr Row<In, Function, Order> row(const char* name, In /*inputs*/, Function /*function*/) {
  return {name};
}

/// nvcc's front end takes the wrong element of a captured pack that is expanded beside another.
template <class F, int... K, class... Rows>
void for_each_row(const F& f, std::integer_sequence<int, K...> /*numbers*/, const Rows&... rows) {
  (f(std::integral_constant<int, K>{}, rows), ...);
}

/// Calls `f(number, row)` for each row. A `std::tuple` of this length takes seconds to compile.
template <class... Rows>
constexpr auto list(Rows... rows) {
  return
      [=](auto f) { for_each_row(f, std::make_integer_sequence<int, sizeof...(Rows)>{}, rows...); };
}

}  // namespace test

#define OPERANDS \
  [[maybe_unused]] const auto &x, [[maybe_unused]] const auto &y, [[maybe_unused]] const auto &z

/// A row for an expression of the inputs `x`, `y` and `z`.
#define OP(inputs, ...) row(#__VA_ARGS__, inputs, [](OPERANDS) { return __VA_ARGS__; })
