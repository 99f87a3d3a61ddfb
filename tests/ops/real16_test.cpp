// Runs the rows of the table, whose numbers leave ETCH_PART when divided by ETCH_PARTS, in
// bfloat16.
#include <catch2/catch.hpp>

#include "support/dice.hpp"
#include "table.hpp"

namespace test {
namespace {

template <class R, class T>
std::vector<double> value_and_slopes(const Sizes& sizes) {
  using X = typename R::template Point<T>;
  using Y = decltype(eval(R::apply(std::declval<X>())));
  auto point = zeros<std::pair<X, Y>>(sizes);
  Dice dice(1);
  const auto fill = [&](auto& x) {
    for (auto& element : x.mutable_values()) element = bfloat16(dice.real(-0.99, 0.99));
  };
  for_each_parameter(fill, point);
  // It captures, so that the transform does not also compile itself for use outside jit.
  const auto pull = [](const X& x, const Y& c) {
    return vjp([&c](const X& at) { return static_cast<void>(c), R::apply(at); }, x, c);
  };
  return numbers_of(jit(pull)(point.first, point.second));
}

TEST_CASE("each op and its gradient are in bfloat16 near what they are in float, part " +
          std::to_string(ETCH_PART)) {
  table([]<class R>(auto number, const R& row) {
    if constexpr (number() % ETCH_PARTS == ETCH_PART) {
      CAPTURE(number(), row.name);
      const Sizes sizes{batch = 3, length = 9};
      const std::vector<double> want = value_and_slopes<R, float>(sizes);
      const double peak = largest_error(want, std::vector<double>(want.size()));
      // Some rows assign, and so round, several times on their way.
      CHECK(largest_error(value_and_slopes<R, bfloat16>(sizes), want) <=
            4 * std::numeric_limits<bfloat16>::epsilon() * peak);
    }
  });
}

}  // namespace
}  // namespace test
