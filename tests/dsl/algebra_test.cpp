// Random formulas of extents, beside the same arithmetic on numbers.
#include <etch/dsl/graph/algebra.hpp>

#include "support/dice.hpp"

using namespace etch::detail;
using namespace etch::detail::dsl;
using test::Dice;

namespace {

struct Formula {
  Dim dim;
  Index value;
};

struct Drawer {
  Dice& dice;
  Algebra algebra = {};
  std::vector<Index> sizes = {0, dice.between(0, 40), dice.between(0, 40), dice.between(0, 40)};

  Formula draw(int depth) {
    if (depth == 0) {
      const Index k = dice.between(0, 3);
      const Index number = dice.between(-5, 9);
      return k == 0 ? Formula{fixed(number), number} : Formula{named(k), sizes[k]};
    }
    const Formula a = draw(depth - 1);
    const Formula b = draw(dice.below(std::min(depth, 2)));
    const Index divisor = dice.between(1, 6);
    switch (dice.below(5)) {
      case 0: return {algebra.add(a.dim, b.dim), a.value + b.value};
      case 1: return {algebra.subtract(a.dim, b.dim), a.value - b.value};
      case 2: return {algebra.multiply(a.dim, b.dim), a.value * b.value};
      default: return {algebra.divide(a.dim, divisor), floor_div(a.value, divisor)};
    }
  }

  Index value_of(const Dim& dim) {
    return evaluate(
        dim, algebra.definitions(), [this](NameId name) { return sizes[name]; }, std::multiplies{});
  }
};

}  // namespace

TEST_CASE("a formula keeps its value, and equal ones have one form") {
  for (int seed = 0; seed < 2000; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    Drawer drawer{dice};
    Algebra& algebra = drawer.algebra;
    const auto [x, value] = drawer.draw(3);
    const Dim y = drawer.draw(1).dim;
    REQUIRE(drawer.value_of(x) == value);

    const Index b = dice.between(2, 5);
    const Index c = dice.between(2, 5);
    REQUIRE(algebra.add(x, y) == algebra.add(y, x));
    REQUIRE(algebra.subtract(algebra.add(x, y), y) == x);
    REQUIRE(algebra.divide(algebra.multiply(x, fixed(b)), b) == x);
    REQUIRE(algebra.divide(algebra.add(x, fixed(b * c)), b) ==
            algebra.add(algebra.divide(x, b), fixed(c)));
    const Dim side = algebra.add(named(1), fixed(dice.between(-9, 9)));
    REQUIRE(algebra.divide(algebra.divide(side, b), c) == algebra.divide(side, b * c));
  }
}
