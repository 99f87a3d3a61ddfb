// Runs each row of the table and its gradient under `vmap`, and as the body of a `scan`. The two
// share no rule, and must agree. It compiles in parts, as table_test.cpp does.
#include <catch2/catch.hpp>

#include "support/dice.hpp"
#include "table.hpp"

namespace test {
namespace {

/// Which inputs of a row differ from sample to sample.
enum class Mapping : std::uint8_t { first, rest, all };

constexpr bool is_mapped(Mapping mapping, std::size_t input) {
  return mapping == Mapping::all || (mapping == Mapping::first) == (input == 0);
}

template <class R, Mapping M>
struct BothWays {
  using X = typename R::template Point<double>;

  template <std::size_t... K>
  static constexpr auto run(const X& a, const X& b, std::index_sequence<K...> /*inputs*/) {
    const auto sample = [&](const X& own) {
      const X at{std::get<K>(is_mapped(M, K) ? own : a)...};
      const auto f = [&a](const X& x) { return static_cast<void>(a), R::apply(x); };
      return vjp(f, at, eval(sin(R::apply(at))));
    };
    const std::tuple samples{eval(stack(std::get<K>(a), std::get<K>(b), std::get<K>(b) / 2))...};
    const auto step = [&](const std::tuple<>& none, const X& own) {
      return std::pair{none, sample(own)};
    };
    return std::pair{vmap(sample)(samples), scan(step, std::tuple<>{}, samples).second};
  }

  constexpr auto operator()(const X& a, const X& b) const {
    return run(a, b, std::make_index_sequence<std::tuple_size_v<X>>{});
  }
};

template <class R, Mapping M>
void check_batching() {
  CAPTURE(M);
  using X = typename BothWays<R, M>::X;
  Rng rng{1};
  auto points = zeros<std::pair<X, X>>({batch = 2, length = 6});
  for_each_parameter([&]<class T>(T& x) { x = uniform<T>(rng, sizes_of(x)) * 2 - 1; }, points);
  const auto [mapped, looped] = jit(BothWays<R, M>{})(points.first, points.second);
  CHECK(largest_error(numbers_of(mapped), numbers_of(looped)) < 1e-11);
}

TEST_CASE("each op gives the same under vmap as in a loop, part " + std::to_string(ETCH_PART)) {
  table([]<class R>(auto number, const R& row) {
    if constexpr (number() % ETCH_PARTS == ETCH_PART) {
      INFO(row.name);
      check_batching<R, Mapping::all>();
      if constexpr (std::tuple_size_v<typename R::template Point<double>> > 1) {
        check_batching<R, Mapping::first>();
        check_batching<R, Mapping::rest>();
      }
    }
  });
}

}  // namespace
}  // namespace test
