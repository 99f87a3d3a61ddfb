#include "../../src/run/block.hpp"

#include "support/dice.hpp"
#include "support/tensors.hpp"

using namespace etch;
using namespace test;

TEST_CASE("a result or an assigned tensor holds at most four times its bytes") {
  using Line = Tensor<float, length>;
  auto step = jit([](const Line& x, Line& out) {
    out = x + 1;
    return x * 2;
  });
  const auto capacity = [](const Line& x) { return detail::Access::handle(x).storage->capacity; };
  for (int seed = 0; seed < 20; ++seed) {
    Dice dice(seed);
    std::vector<std::pair<Line, float>> kept;
    Line out;
    for (int call = 0; call < 30; ++call) {
      const Index count = dice.between(1, Index{1} << dice.between(0, 15));
      const Line result = step(full<Line>(call, {length = count}), out);
      CAPTURE(seed, call, count);
      REQUIRE(std::max(capacity(result), capacity(out)) <= std::max<Index>(16 * count, 256));
      if (dice.one_in(3)) kept.emplace_back(result, 2 * call);
      if (dice.one_in(3)) kept.emplace_back(out, call + 1);
    }
    for (const auto& [line, value] : kept)
      CHECK(elements(line) == Floats(static_cast<std::size_t>(line.extent(0)), value));
  }
}
